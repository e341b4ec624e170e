import { Argument, program } from 'commander';
import { bridge } from './groups/bridge.js';
import { control } from './groups/control.js';
import { deploy } from './groups/deploy.js';
import { interfaces } from './groups/interfaces.js';
import { links } from './groups/links.js';
import { mobility } from './groups/mobility.js';
import { archive, reports } from './groups/reports.js';
import { runtime } from './groups/runtime.js';
import { gateways, scale } from './groups/scale.js';

/** A group is an async generator of `{ name, ours, peer?, target?, met? }`. A figure's unit is in its name. */
const GROUPS = { runtime, links, deploy, reports, archive, control, interfaces, scale, gateways, bridge, mobility };

program
  .name('npm run bench --')
  .addArgument(new Argument('[group]', 'the default is all of them').choices(Object.keys(GROUPS)))
  .option('--json', 'print a JSON array')
  .parse();

const round = (figure) => (figure === undefined ? null : Number(figure.toPrecision(3)));
const rows = [];
for (const group of program.args.length > 0 ? program.args : Object.keys(GROUPS)) {
  for await (const { name, ours, peer, target = null, met = null } of GROUPS[group]()) {
    console.error(`measured: ${name}: ${round(ours)}`);
    rows.push({ name, ours: round(ours), peer: round(peer), target, met });
  }
}
console.log(program.opts().json ? JSON.stringify(rows, undefined, 2) : tableOf(rows));

function tableOf(rows) {
  const show = (figure) => figure?.toLocaleString('en') ?? '';
  const lines = rows.map(({ name, ours, peer, target, met }) => [
    name,
    show(ours),
    show(peer),
    target ?? '',
    { true: 'yes', false: 'NO' }[met] ?? '',
  ]);
  lines.unshift(['Measure', 'Midge', 'Peer', 'Target', 'Met']);
  const widths = lines[0].map((_, column) => Math.max(...lines.map((line) => line[column].length)));
  const pad = (cell, column) => cell[column === 1 || column === 2 ? 'padStart' : 'padEnd'](widths[column]);
  return lines.map((line) => line.map(pad).join('  ').trimEnd()).join('\n');
}
