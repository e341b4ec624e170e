import { expect, test } from 'vitest';
import { fieldGateway } from '../support/field-gateway.ts';
import { joinedPhone } from '../support/phone.ts';

/** Resolves once the page has been told of the phone's latest position. */
const hearsFix = (page) =>
  page.evaluate(() => new Promise((resolve) => navigator.geolocation.getCurrentPosition(() => resolve())));

test('a double tap does once what its first half meant', async () => {
  const gateway = await fieldGateway();
  const { page, tap, sees, field, pick } = await joinedPhone(gateway);
  const twice = (name) =>
    page.getByRole('button', { name }).evaluate((button) => {
      button.click();
      button.click();
    });
  // The second half comes as soon as the form is there, however busy the machine is.
  await page.evaluate(() => {
    const observer = new MutationObserver(() => {
      const { x, y } = document.querySelector('.field-option')?.getBoundingClientRect() ?? {};
      if (x === undefined) return;
      observer.disconnect();
      document.elementFromPoint(x + 20, y + 20).click();
    });
    observer.observe(document.body, { childList: true, subtree: true });
  });
  await tap(/^Weather$/);
  await field('Place').fill('Quay');
  await sees('From this phone');
  expect(await page.locator(':checked').count()).toBe(0);
  await pick('High');
  await twice('Send');
  await sees('Delivered.');
  expect(await page.getByRole('alert').count()).toBe(0);
  await twice('Done');
  await sees('Last report');
  expect(await gateway.run('reports')).toMatchObject([{ place: 'Quay', severity: 'high' }]);
});

test('a tap on a choice counts, though it brings up an error above it', async () => {
  const { page, tap, sees, field, pick } = await joinedPhone(await fieldGateway());
  await tap('City');
  await field('Homeless').fill('12 thousand or so, they say');
  await pick('Water');
  await sees('is not read');
  expect(await page.getByRole('checkbox', { name: 'Water' }).isChecked()).toBe(true);

  await field('Homeless').fill('12 hundred');
  await page.getByText('Food').click({ delay: 50 });
  await sees('"hundred" is not read');
  expect(await page.getByRole('checkbox', { name: 'Food' }).isChecked()).toBe(true);
  await field('Homeless').fill('12,000');
  await sees('Read as 12000');
});

test('a position is filled in once, and never into a field that is being typed in', async () => {
  const { page, touch, tap, sees, field, pick } = await joinedPhone(await fieldGateway());
  const moveTo = (latitude, accuracy) => page.context().setGeolocation({ latitude, longitude: 2, accuracy });
  await moveTo(1, 90);
  await tap('Road');
  await pick('Low');
  await sees('to within 90 m');
  await moveTo(1.1, 5);
  await hearsFix(page);
  expect(await field('Position').inputValue()).toBe('1N 2E');
  await tap('Back');

  await moveTo(1, 3000);
  await tap('City');
  await pick('Low');
  await sees('3000 m out');
  await touch(field('Position'));
  await moveTo(1, 5);
  await sees('5 m out');
  await page.keyboard.type('10 20');
  await sees('Read as 10N 20E');
});

test('a poor fix replaces nothing unless it is taken, and Send says that there is no position', async () => {
  const gateway = await fieldGateway();
  const geolocation = { latitude: 1, longitude: 2, accuracy: 5000 };
  const { page, tap, sees, field, pick, snap } = await joinedPhone(gateway, { geolocation });
  await tap(/^Weather$/);
  await field('Position').fill('38 43.2N');
  await pick('Low');
  await sees('The longitude is missing');
  await field('Position').fill('https://maps.google.com/?q=10,20');
  await field('Place').fill('Quay');
  await tap('Use my position');
  await sees('5000 m out');
  await sees('Read as 10N 20E');
  await snap('rough');

  await field('Position').fill('');
  await tap('Use my position');
  const asked = page.waitForEvent('dialog').then((dialog) => dialog.dismiss().then(() => dialog.message()));
  await tap('Send');
  expect(await asked).toContain('no position');
  await tap('Use the rough one');
  await sees('to within 5000 m');
  await tap('Send');
  await sees('Delivered.');
  expect(await gateway.run('reports')).toMatchObject([{ position: { lat: 1, lon: 2 } }]);
});

test('a keystroke that the node has not saved outlasts a reload, and Discard asks first', async () => {
  const { page, tap, sees, field, beginWeather } = await joinedPhone(await fieldGateway());
  await beginWeather('Quay');
  await page.reload();
  await field('Notes').waitFor();
  await page.evaluate(() => {
    Worker.prototype.postMessage = () => undefined;
  });
  await field('Notes').fill('The last word');
  await page.reload();
  await expect.poll(() => field('Notes').inputValue()).toBe('The last word');

  page.once('dialog', (dialog) => dialog.dismiss());
  await tap('Discard this draft');
  await tap('Back');
  await tap('Quay');
  page.once('dialog', (dialog) => dialog.accept());
  await tap('Discard this draft');
  await sees('New report');
  expect(await page.getByText('Quay').count()).toBe(0);
});
