import { signal } from '@preact/signals';

/* What the browser does for the app: installing it, keeping its files and its data, and fetching a new release. */

interface InstallOffer extends Event {
  prompt(): Promise<unknown>;
}

export const isInstalled = signal(false);
export const wasJustInstalled = signal(false);
/** Only some browsers let a page start its own installation. */
export const installOffer = signal<InstallOffer | undefined>(undefined);
export const offlineCopy = signal<'coming' | 'kept' | 'failed'>('coming');
export const isDataKept = signal(false);
/** A new release has been fetched, and runs when the page is next loaded. */
export const isOutdated = signal(false);

export function watchInstallation(): void {
  const standalone = matchMedia('(display-mode: standalone)');
  standalone.onchange = () => (isInstalled.value = standalone.matches);
  isInstalled.value = standalone.matches;
  addEventListener('beforeinstallprompt', (offer) => {
    offer.preventDefault();
    installOffer.value = offer as InstallOffer;
  });
  addEventListener('appinstalled', () => (wasJustInstalled.value = true));

  const { serviceWorker } = navigator;
  let hasRelease = serviceWorker.controller !== null;
  serviceWorker.addEventListener('controllerchange', () => {
    isOutdated.value = hasRelease;
    hasRelease = true;
  });
  void serviceWorker.ready.then(() => (offlineCopy.value = 'kept'));
  void fetchRelease();
}

/** Fetches the gateway's release of the app, if the gateway is there and its release is another. */
export async function fetchRelease(): Promise<void> {
  try {
    await (await navigator.serviceWorker.register('service-worker.js')).update();
  } catch {
    if (offlineCopy.value !== 'kept') offlineCopy.value = 'failed';
  }
}

/** Otherwise a browser that is short of space may delete unsent reports. */
export async function askToKeepData(): Promise<void> {
  isDataKept.value = await navigator.storage.persist().catch(() => false);
}
