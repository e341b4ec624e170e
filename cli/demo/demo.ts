import { join } from 'node:path';
import { MidgeError } from '../../runtime/base/errors.ts';
import { makeConsoleLink } from '../api/console-link.ts';
import { print, shellWord } from '../terminal/output.ts';
import { untilSignalled } from '../terminal/signals.ts';
import { DemoFleet } from './demo-fleet.ts';
import { Flood } from './flood.ts';
import { STEPS } from './steps.ts';
import { COMMAND, DemoWorkspace } from './workspace.ts';

export async function runDemo(stays: boolean): Promise<void> {
  const workspace = new DemoWorkspace();
  const stopping = untilSignalled();
  try {
    const fleet = new DemoFleet(workspace);
    if (!(await Promise.race([runSteps(fleet).then(() => true), stopping])))
      throw new MidgeError('interrupted', 'the demo was stopped.');
    if (stays) await Promise.race([keepRunning(fleet, workspace), stopping]);
    else print('\nEvery step held. To keep the fleet up, and watch a flood in the web console, add --stay.');
  } finally {
    await workspace.close();
  }
}

async function runSteps(fleet: DemoFleet): Promise<void> {
  const since = (start: number): string => `${Math.round(performance.now() - start)} ms`;
  const began = performance.now();
  print('1. Make a signing key, and start a gateway');
  print(`   it is ready (process ${await fleet.startGateway()}) [${since(began)}]`);
  for (const [index, [title, run]] of STEPS.entries()) {
    print(`${index + 2}. ${title}`);
    const bytesBefore = await fleet.traffic();
    const start = performance.now();
    const seen = await run(fleet);
    const time = since(start);
    print(`   ${seen} [${(await fleet.traffic()) - bytesBefore} bytes on the links, ${time}]`);
  }
}

async function keepRunning(fleet: DemoFleet, workspace: DemoWorkspace): Promise<never> {
  print('\nEvery step held. Now three teams and two boats are going out into a flood.');
  const flood = new Flood(fleet);
  await flood.begin();
  // This fleet is thrown away, so its link may be opened again and again.
  print(invitation(fleet, workspace, await makeConsoleLink(fleet.gateway, { uses: 1000, expires: 86_400_000 })));
  return flood.unfold();
}

function invitation({ gatewayData, keyFile, palmData }: DemoFleet, { folder }: DemoWorkspace, link: string): string {
  return `
Watch it in the console:

  ${link}

The fleet stays up until you press Ctrl-C. In another terminal:

  alias midge=${shellWord(`node ${shellWord(COMMAND)}`)}
  export MIDGE_DATA=${shellWord(gatewayData)} MIDGE_KEY=${shellWord(keyFile)}
  midge ls
  midge send thermostat@pi-1 setTarget '{"celsius":19}'
  midge send sitrep file '{"kind":"fire","place":"Depot"}' --data ${shellWord(palmData)}
  midge reports
  midge new ${shellWord(join(folder, 'counter'))} && midge deploy ${shellWord(join(folder, 'counter'))} --to palm-1`;
}
