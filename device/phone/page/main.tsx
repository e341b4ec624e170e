import { render } from 'preact';
import { App, Halt } from './app.tsx';
import { complain, phone, startNode } from './connection.ts';
import { fetchRelease, watchInstallation } from './installation.ts';
import { watchForInvitations } from './invitation.ts';
import { recoverInputs } from './keystrokes.ts';

function wake(): void {
  if (document.hidden) return;
  phone.wake().catch(complain);
  void fetchRelease();
}

if (navigator.serviceWorker) {
  watchInstallation();
  watchForInvitations();
  startNode().then(recoverInputs).catch(complain);
  addEventListener('online', wake);
  document.addEventListener('visibilitychange', wake);
  render(<App />, document.body);
} else {
  const advice = 'It needs HTTPS, and a window that is not private. Scan the code that "midge gateway --field" prints.';
  render(<Halt title="Midge cannot run here" text={advice} action="Try again" />, document.body);
}
