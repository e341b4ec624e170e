import { chromium, firefox } from 'playwright-core';
import { program } from './programs.ts';

/** Set by the test project `firefox`. */
export const isFirefox = process.env.MIDGE_BROWSER === 'firefox';

export const browserType = isFirefox ? firefox : chromium;

/** Playwright drives a stock Firefox over WebDriver BiDi. After 1.64 it sends a command that Debian's build lacks. */
export const launchOptions = () =>
  isFirefox
    ? { channel: 'moz-firefox', executablePath: program('firefox-esr') }
    : { executablePath: program('chromium') };

export const launchBrowser = () => browserType.launch(launchOptions());
