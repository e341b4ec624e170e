import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { PhoneView } from '../node/phone.ts';
import { complaint } from './connection.ts';
import { offlineCopy } from './installation.ts';

/** The second half of a double tap comes within this, and was meant for the screen before. */
const DOUBLE_TAP = 400;

interface FrameProps {
  readonly title: string;
  readonly view?: PhoneView;
  /** At the bottom, where the thumb is. */
  readonly footer: ComponentChildren;
  readonly children: ComponentChildren;
}

/** What every screen has: a title, the state of the link, whatever is wrong, and its buttons. */
export function Frame({ title, view, footer, children }: FrameProps): JSX.Element {
  const [isNew, setNew] = useState(true);
  useEffect(() => {
    const timer = setTimeout(() => setNew(false), DOUBLE_TAP);
    return () => clearTimeout(timer);
  }, []);
  return (
    <div class={isNew ? 'frame new' : 'frame'}>
      <header>
        <h1 dir="auto">{title}</h1>
        {view && (
          <span role="status" class={view.isOnline ? 'link up' : 'link'}>
            {view.isOnline ? 'Online' : 'Offline'}
          </span>
        )}
      </header>
      <main>
        {offlineCopy.value === 'failed' && (
          <Notice title="This app will not open offline">
            Scan the gateway's first code, trust its certificate, and open this page again.
          </Notice>
        )}
        {children}
      </main>
      {view?.trouble && <Notice title="Nothing can be saved now">{view.trouble}</Notice>}
      {complaint.value && <Notice>{complaint.value}</Notice>}
      <footer>{footer}</footer>
    </div>
  );
}

interface NoticeProps {
  readonly title?: string;
  readonly children: ComponentChildren;
}

export function Notice({ title, children }: NoticeProps): JSX.Element {
  return (
    <div role="alert" class="notice">
      {title && <strong>{title}</strong>}
      {children}
    </div>
  );
}

interface ButtonProps {
  readonly kind?: 'primary' | 'plain' | 'danger';
  readonly onClick: () => unknown;
  readonly children: ComponentChildren;
}

/** A button that ignores a second tap while the first is being handled. */
export function Button({ kind = 'plain', onClick, children }: ButtonProps): JSX.Element {
  const isBusy = useRef(false);
  const press = async (): Promise<void> => {
    if (isBusy.current) return;
    isBusy.current = true;
    try {
      await onClick();
    } finally {
      isBusy.current = false;
    }
  };
  return (
    <button type="button" class={`button ${kind}`} onClick={press}>
      {children}
    </button>
  );
}

interface CardProps {
  readonly title: string;
  readonly detail: ComponentChildren;
  readonly onClick: () => unknown;
  readonly children?: ComponentChildren;
}

export function Card({ title, detail, onClick, children }: CardProps): JSX.Element {
  return (
    <button type="button" class="card row" onClick={onClick}>
      <span>
        <strong dir="auto">{title}</strong>
        <small>{detail}</small>
      </span>
      {children}
    </button>
  );
}

export function Facts({ facts }: { readonly facts: readonly (readonly [string, ComponentChildren])[] }): JSX.Element {
  return (
    <dl class="card">
      {facts.map(([label, text]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd dir="auto">{text}</dd>
        </div>
      ))}
    </dl>
  );
}

/** The gateway's address, which may be broken over lines only between its parts. */
export function GatewayAddress(): JSX.Element {
  return <>{location.host.split(/(?=[.:])/).flatMap((part) => [part, <wbr key={part} />])}</>;
}
