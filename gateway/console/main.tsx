import { render } from 'preact';
import { Gate } from './gate.tsx';

render(<Gate />, document.body);
