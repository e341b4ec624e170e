import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { frameLoop, QRCanvas, rearCamera } from 'qr/dom.js';
import { attempt, complaint } from './connection.ts';
import { Button } from './frame.tsx';
import { takeInvitation } from './invitation.ts';

const take = (text: string): Promise<void> => attempt(async () => takeInvitation(text));

/** Gets a join code inside the app. On an iPhone, the camera app would open it in the browser. */
export function CodeReader(): JSX.Element {
  const [isScanning, setScanning] = useState(false);
  return (
    <>
      {isScanning ? (
        <Viewfinder onFailure={() => setScanning(false)} />
      ) : (
        <Button kind="primary" onClick={() => setScanning(true)}>
          Scan the code
        </Button>
      )}
      <label class="question">
        Or paste its address
        <input autocomplete="off" onInput={({ currentTarget: { value } }) => value && take(value)} />
      </label>
    </>
  );
}

function Viewfinder({ onFailure }: { readonly onFailure: () => void }): JSX.Element {
  const video = useRef<HTMLVideoElement>(null);
  useEffect(() => {
    const scanning = scan(video.current as HTMLVideoElement).catch(() => {
      complaint.value = 'The camera cannot be used. Allow it in the settings, or paste the address.';
      onFailure();
    });
    return () => void scanning.then((stop) => stop?.());
  }, []);
  return <video ref={video} class="viewfinder" muted />;
}

/** @returns a way to stop */
async function scan(video: HTMLVideoElement): Promise<() => void> {
  const camera = await rearCamera(video);
  const canvas = new QRCanvas();
  const cancel = frameLoop(async () => {
    const text = await camera.readFrame(canvas, true);
    if (typeof text === 'string') await take(text);
  });
  return () => {
    cancel();
    camera.stop();
  };
}
