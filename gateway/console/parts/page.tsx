import type { ComponentChildren, JSX } from 'preact';
import { useErrorBoundary, useLayoutEffect, useRef } from 'preact/hooks';
import { messageOf } from '../../../runtime/base/errors.ts';
import { isReachable } from '../data/api.ts';
import type { Query } from '../data/use-query.ts';
import { KEY_FILE } from './commands.ts';
import { Problem } from './controls.tsx';
import { Icon } from './icon.tsx';
import { Breakable, formatMoment } from './text.tsx';

interface Parent {
  readonly children?: ComponentChildren;
}

/** Takes the focus as it appears, so that a keyboard or a screen reader goes on from the new view. */
export function Heading({ children }: Parent): JSX.Element {
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => heading.current?.focus(), []);
  return (
    <h1 ref={heading} tabIndex={-1}>
      {children}
    </h1>
  );
}

/** Escape follows it too, except from a field or a dialog, where that key clears or closes. */
export function Back({ to, children }: Parent & { readonly to: string }): JSX.Element {
  const link = useRef<HTMLAnchorElement>(null);
  useLayoutEffect(() => {
    const onKey = ({ key, target }: KeyboardEvent): void => {
      if (key === 'Escape' && !(target as Element).closest('input, textarea, select, dialog')) link.current?.click();
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);
  return (
    <a ref={link} class="back" href={to}>
      <Icon name="back" />
      {children}
    </a>
  );
}

interface PageProps extends Parent {
  readonly title: string;
  readonly lead?: ComponentChildren;
  readonly back?: JSX.Element;
  readonly tools?: ComponentChildren;
}

export function Page({ title, lead, back, tools, children }: PageProps): JSX.Element {
  return (
    <main class="page">
      <header>
        <div>
          {back}
          <Heading>
            <Breakable text={title} />
          </Heading>
          {lead && <p class="muted">{lead}</p>}
        </div>
        <div class="row">{tools}</div>
      </header>
      {children}
    </main>
  );
}

export function Card({ title, tools, children }: Parent & Pick<PageProps, 'title' | 'tools'>): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <div class="row">{tools}</div>
      </header>
      {children}
    </section>
  );
}

/** Says what to do next, where there is nothing to show. */
export function Empty({
  title,
  command,
  children,
}: Parent & { readonly title: string; readonly command?: string }): JSX.Element {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{children}</p>
      {command && (
        <code>
          {command.split(/( )/).map((word, index) => (word === ' ' ? word : <span key={index}>{word}</span>))}
        </code>
      )}
      {command?.includes(KEY_FILE) && (
        <p>
          <small>
            <code>{KEY_FILE}</code> is the signing key whose public half the gateway trusts.
          </small>
        </p>
      )}
    </div>
  );
}

interface LoadedProps<Result> {
  readonly query: Query<Result>;
  readonly children: (data: Result) => ComponentChildren;
}

/** Shows a query's latest answer. If a later call failed, it says why, and how old the answer is. */
export function Loaded<Result>({ query, children }: LoadedProps<Result>): ComponentChildren {
  const { data, problem, time } = query;
  if (data === undefined) {
    if (problem) return <Problem text={problem} />;
    return <p class="loading">{isReachable.value ? 'Loading…' : 'This will load when the gateway is back.'}</p>;
  }
  return (
    <>
      {problem && (
        <div class="stack">
          <Problem text={problem} />
          <p class="muted">What follows is old, from {formatMoment(time as number)}.</p>
        </div>
      )}
      {children(data)}
    </>
  );
}

export const NoMatch = (): JSX.Element => <Empty title="Nothing matches">Try fewer words.</Empty>;

/** A device's status can have any shape. If a page cannot draw it, the rest of the console still works. */
export function ErrorBoundary({ children }: Parent): ComponentChildren {
  const [error] = useErrorBoundary();
  if (!error) return children;
  return (
    <Page title="This page cannot be drawn">
      <Problem text={`${messageOf(error)}. Reload it, or open another.`} />
    </Page>
  );
}
