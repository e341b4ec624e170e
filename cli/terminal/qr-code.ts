import encodeQR from 'qr';
import { print } from './output.ts';

const [WHITE_ON_BLACK, PLAIN] = ['\x1b[97;40m', '\x1b[0m'];

/** Prints an address, and its QR code. The colours are set, since a light theme would invert the code. */
export function printQrCode(url: string): void {
  const rows = encodeQR(url, 'ascii', { ecc: 'low' }).trimEnd().split('\n');
  const drawn = rows.map((row) => `  ${process.stdout.isTTY ? WHITE_ON_BLACK + row + PLAIN : row}\n`);
  process.stdout.write(`\n${drawn.join('')}\n`);
  print(`  ${url}\n`);
}

/** After the `#`, the token is in no request and no server's log. */
export const joinUrlOf = (app: string, token: string): string => `${app}#${token}`;
