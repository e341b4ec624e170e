import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import MailComposer from 'nodemailer/lib/mail-composer';
import PostalMime from 'postal-mime';
import { SMTPServer } from 'smtp-server';
import { expect, onTestFinished, test } from 'vitest';
import { PASSWORD, startMailServers } from '../support/mail-servers.ts';
import { Site } from '../support/site.ts';

async function setUp() {
  const site = new Site();
  const servers = await startMailServers();
  const { ports, cert } = servers;
  site.options.env.MIDGE_MAIL_PASSWORD = PASSWORD;
  const settingsFor = (name, changes) => {
    const settings = {
      address: `${name}@example.org`,
      gateway: 'gateway@example.org',
      smtp: `smtp://${name}@127.0.0.1:${ports.smtp}?ca=${cert}`,
      imap:
        name === 'gateway'
          ? `imaps://${name}@127.0.0.1:${ports.imaps}?ca=${cert}`
          : `imap://${name}@127.0.0.1:${ports.imap}?ca=${cert}`,
      gather: '100ms',
    };
    writeFileSync(site.path(`${name}.json`), JSON.stringify({ ...settings, ...changes }));
    return ['--mail', `${name}.json`];
  };
  return { site, servers, settingsFor };
}

/** As a mailing list or a virus scanner would: a tag in the subject, a footer, and a new MIME structure. */
async function reencode(raw) {
  const { subject, attachments } = await PostalMime.parse(raw);
  const parts = attachments.map(({ filename, content }) => ({ filename, content: Buffer.from(content) }));
  return new MailComposer({
    from: 'list@example.org',
    subject: `[Prüfung] ${subject}`,
    html: '<p>Scanned.</p>',
    attachments: parts,
  })
    .compile()
    .build();
}

test('a device that is never on with its gateway reports and is updated, through repeated and re-encoded mail', {
  timeout: 120_000,
}, async () => {
  const { site, servers, settingsFor } = await setUp();
  const { deliver, subjectsOf } = servers;
  await deliver('gateway@example.org', 'Subject: Lunch?\r\n\r\nNoon.\r\n');
  servers.route = async (to, raw) => {
    await deliver(to, await reencode(raw));
    await deliver(to, await reencode(raw));
  };
  const hasMailFor = (name) => expect.poll(async () => (await subjectsOf(name)).join()).toContain('Midge');
  const [gatewayMail, deviceMail] = [settingsFor('gateway'), settingsFor('far')];

  let gateway = await site.gateway(...gatewayMail);
  site.tokens = { far: await site.token('far') };
  const bundle = site.sign(
    `start(ctx, { reason }) { ctx.send({ performative: 'inform', receivers: ['ops@gateway'], content: reason }); }`,
    { grants: ['send:ops@gateway'] },
  );
  await site.api.call('POST', 'rollouts', { bundle: Buffer.from(bundle).toString('base64'), to: 'far' });
  await gateway.kill();

  for (let round = 0; round < 3; round++) {
    const device = await site.device('far', ...deviceMail);
    await hasMailFor('gateway');
    await expect.poll(() => subjectsOf('far')).toEqual([]);
    await device.kill('SIGTERM');
    gateway = await site.gateway(...gatewayMail);
    await hasMailFor('far');
    await expect.poll(() => subjectsOf('gateway')).toEqual(['Lunch?']);
    if (round < 2) await gateway.kill('SIGTERM');
  }
  const reports = (await site.api.get('inbox')).filter(({ message }) => message.sender === 'probe@far');
  expect(reports.map(({ message }) => message.content)).toEqual(['install', 'boot']);
  expect(await site.statusOf('far')).toMatchObject({ state: 'by-mail', queued: 0, agents: [{ phase: 'started' }] });
});

test('a bounce is reported', async () => {
  const { site, servers, settingsFor } = await setUp();
  const bounceOf = (raw) =>
    [
      'From: MAILER-DAEMON@example.org\r\nSubject: Undelivered Mail\r\nContent-Type: multipart/report; report-type=delivery-status; boundary=b\r\n',
      '--b\r\nContent-Type: message/delivery-status\r\n\r\nAction: failed\r\nStatus: 5.2.2\r\nDiagnostic-Code: smtp; 552 mailbox\r\n full\r\n',
      `--b\r\nContent-Type: text/rfc822-headers\r\n\r\n${String(raw).split('\r\n\r\n')[0]}\r\n\r\n--b--\r\n`,
    ].join('\r\n');
  servers.route = (to, raw) => servers.deliver('gateway@example.org', to.startsWith('far') ? bounceOf(raw) : raw);
  await site.gateway(...settingsFor('gateway'));
  await site.device('far', ...settingsFor('far'));
  await expect.poll(() => site.say('ls')).toContain('far: mail to it bounced: 552 mailbox full');
});

test('mail is never sent in the clear, or to a server that cannot prove its name, unless the settings say so', async () => {
  const { site, servers, settingsFor } = await setUp();
  const plain = new SMTPServer({ disabledCommands: ['STARTTLS', 'AUTH'], disableReverseLookup: true, closeTimeout: 1 });
  await once(plain.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => new Promise((closed) => plain.close(closed)));
  await site.gateway();
  const changes = {
    smtp: `smtp://127.0.0.1:${plain.server.address().port}`,
    imap: `imaps://far@127.0.0.1:${servers.ports.imaps}`,
  };
  const device = await site.device('far', ...settingsFor('far', changes));
  await device.printed(/cannot read mail at 127.0.0.1: self.signed certificate/);
  await device.printed(/cannot send mail .*STARTTLS/);
  await site.refuses(
    /unknown field "smpt"\. Did you mean "smtp"/,
    'device',
    '--join',
    site.tokens.far,
    ...settingsFor('typo', { smpt: '' }),
  );
});
