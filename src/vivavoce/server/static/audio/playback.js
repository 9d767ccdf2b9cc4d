// The loudspeaker, which plays one sound at a time.

/** @type {AudioContext | undefined} */
let context;
let current = new AbortController();

/** Call it during a tap or a key press: phones let a page make sound only from then on. */
export function audioContext() {
  context ??= new AudioContext();
  context.resume();
  return context;
}

/** Stops the sound that is playing, or that is still on its way. */
export function stopPlayback() {
  current.abort();
}

/**
 * Plays a sound file in place of any other, and resolves when it has ended or was stopped.
 * @param {(stopped: AbortSignal) => Blob | Promise<Blob>} load
 */
export async function play(load) {
  stopPlayback();
  const { signal: stopped } = (current = new AbortController());
  const context = audioContext();
  try {
    const buffer = await context.decodeAudioData(await (await load(stopped)).arrayBuffer());
    stopped.throwIfAborted();
    const node = new AudioBufferSourceNode(context, { buffer });
    node.connect(context.destination);
    node.start();
    await new Promise((resolve) => {
      node.onended = stopped.onabort = resolve;
    });
    node.stop();
  } catch (error) {
    if (!stopped.aborted) throw error;
  }
}
