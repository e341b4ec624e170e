import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { PointStatus } from '../../../runtime/features/io/drivers.ts';
import { isShown } from '../data/polling.ts';
import { useQuery } from '../data/use-query.ts';
import { Card, Loaded } from '../parts/page.tsx';
import { Reading, SafeText, Trouble } from '../parts/text.tsx';

const EVERY = 2000;

/** Each read crosses the device's link, so it does not poll in a hidden tab or for a device with no points. */
export function LiveValues({ node, isOnline }: { readonly node: string; readonly isOnline: boolean }): JSX.Element {
  const [hasNone, setHasNone] = useState(false);
  const isAsking = isShown.value && isOnline && !hasNone;
  const points = useQuery(isAsking ? 'nodes/:node/io' : undefined, { node, wait: 20_000 }, { every: EVERY });
  if (points.data?.length === 0) setHasNone(true);
  return (
    <Card title="Inputs and outputs">
      {hasNone && <p class="muted">It has none. A device's configuration file names them.</p>}
      {!hasNone && !isOnline && <p class="muted">They can be read only while it is online.</p>}
      {isAsking && (
        <Loaded query={points}>
          {(all) => (
            <dl class="readings">
              {all.map((point) => (
                <Point key={point.name} point={point} />
              ))}
            </dl>
          )}
        </Loaded>
      )}
    </Card>
  );
}

function Point({ point }: { readonly point: PointStatus }): JSX.Element {
  const { name, kind, driver, simulated, value, unit, problem, held, released, writer } = point;
  const trouble =
    problem ??
    (held && `held at its safe value: ${held}`) ??
    (released && `made safe (${released}), and not written since`);
  return (
    <div>
      <dt>
        <SafeText text={name} />
      </dt>
      <dd>
        {kind === 'call' ? <span class="muted">on demand</span> : <Reading value={value} unit={unit} />}
        <small>
          <SafeText
            text={[kind, simulated ? 'simulated' : driver, writer && !held && !released && `set by ${writer}`]
              .filter(Boolean)
              .join(' · ')}
          />
        </small>
        <Trouble text={trouble && String(trouble)} />
      </dd>
    </div>
  );
}
