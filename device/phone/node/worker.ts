import { expose } from 'comlink';
import { Phone } from './phone.ts';

expose(new Phone());
