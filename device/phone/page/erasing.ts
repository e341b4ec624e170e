import { phone } from './connection.ts';
import { showTab } from './places.ts';

/** Erases the node. What the page has stored, such as a join code, stays. */
export async function eraseAndRestart(): Promise<void> {
  await phone.erase();
  sessionStorage.clear();
  showTab('report');
  location.reload();
}
