import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { ImapFlow } from 'imapflow';
import { createTransport } from 'nodemailer';
import { SMTPServer } from 'smtp-server';
import { onTestFinished } from 'vitest';
import { launch } from './command.ts';
import { certificate, program, untilListening } from './programs.ts';
import { freePort } from './site.ts';

export const PASSWORD = 'secret';

/** smtp-server, handing mail to Dovecot, on loopback. Every user has the same password. */
export async function startMailServers() {
  const { folder, cert, key } = certificate();
  const ports = { smtp: await freePort(), imap: await freePort(), imaps: await freePort(), lmtp: await freePort() };
  await startDovecot(folder, cert, key, ports);
  const lmtp = createTransport({ host: '127.0.0.1', port: ports.lmtp, lmtp: true, ignoreTLS: true });
  const servers = {
    ports,
    cert,
    deliver: (to, raw) => lmtp.sendMail({ envelope: { from: 'postmaster@example.org', to }, raw }),
    /** What the mail system does with each mail that it accepts. */
    route: (to, raw) => servers.deliver(to, raw),
    async subjectsOf(user) {
      const auth = { user, pass: PASSWORD };
      const imap = new ImapFlow({
        host: '127.0.0.1',
        port: ports.imaps,
        secure: true,
        tls: { ca: readFileSync(cert) },
        auth,
        logger: false,
      });
      await imap.connect();
      const { exists } = await imap.mailboxOpen('INBOX', { readOnly: true });
      const mails = exists ? await imap.fetchAll('1:*', { envelope: true, flags: true }) : [];
      await imap.logout();
      return mails.map(({ envelope, flags }) => envelope.subject + (flags.has('\\Seen') ? ' (read)' : ''));
    },
  };
  const smtp = new SMTPServer({
    cert: readFileSync(cert),
    key: readFileSync(key),
    closeTimeout: 1,
    disableReverseLookup: true,
    onAuth: ({ username, password }, _, done) =>
      done(password === PASSWORD ? null : new Error('no'), { user: username }),
    onData(stream, { envelope }, done) {
      buffer(stream)
        .then((raw) => servers.route(envelope.rcptTo[0].address, raw))
        .then(() => done(), done);
    },
  }).on('error', () => undefined);
  await new Promise((listening) => smtp.listen(ports.smtp, '127.0.0.1', listening));
  onTestFinished(() => new Promise((closed) => smtp.close(closed)));
  return servers;
}

async function startDovecot(folder, cert, key, ports) {
  const dovecot = program('dovecot', 'dovecot-imapd dovecot-lmtpd');
  // Dovecot will not handle mail as root.
  const user = process.getuid() === 0 ? 'nobody' : userInfo().username;
  const group = execFileSync('id', ['-gn', user], { encoding: 'utf8' }).trim();
  mkdirSync(join(folder, 'mail'));
  chmodSync(join(folder, 'mail'), 0o777);
  const listener = (name) => `inet_listener ${name} {\naddress = 127.0.0.1\nport = ${ports[name]}\n}`;
  writeFileSync(
    join(folder, 'dovecot.conf'),
    `base_dir = ${folder}/run
state_dir = ${folder}/state
log_path = /dev/stderr
protocols = imap lmtp
listen = 127.0.0.1
default_login_user = ${user}
default_internal_user = ${user}
default_internal_group = ${group}
ssl_cert = <${cert}
ssl_key = <${key}
mail_location = maildir:${folder}/mail/%n
passdb {\ndriver = static\nargs = password=${PASSWORD}\n}
userdb {\ndriver = static\nargs = uid=${user} gid=${group} home=${folder}/mail/%n allow_all_users=yes\n}
service anvil {\nchroot =\n}
service imap-login {\nchroot =\n${listener('imap')}\n${listener('imaps')}\n}
service lmtp {\n${listener('lmtp')}\n}
`,
  );
  const server = launch(dovecot, ['-F', '-c', join(folder, 'dovecot.conf')]);
  // Runs before the usual SIGKILL, which would leave its workers behind.
  onTestFinished(() => server.kill('SIGTERM'));
  await server.printed(/starting up/);
  await untilListening(ports.lmtp);
}
