import { chromium, firefox } from 'playwright-core';
import { program } from './programs.ts';

/** Set by the test project `firefox`. */
export const isFirefox = process.env.MIDGE_BROWSER === 'firefox';

/** Playwright drives a stock Firefox over WebDriver BiDi, which its channel `moz-firefox` selects. */
export const launchBrowser = () =>
  isFirefox
    ? firefox.launch({ channel: 'moz-firefox', executablePath: program('firefox-esr') })
    : chromium.launch({ executablePath: program('chromium') });
