// The microphone and the loudspeaker, in frames of 16 kHz 16-bit samples.
// @ts-nocheck

export const RATE = 16000;

export const peak = (frame) => frame.reduce((most, x) => Math.max(most, Math.abs(x)), 0) / 32767;

/** Passes frames to `take` and shows their level, until the returned function is called. */
export async function openMicrophone(meter, take, { echoCancellation }) {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers give the microphone only over HTTPS, or on localhost.");
  }
  const context = new AudioContext();
  await context.audioWorklet.addModule("/static/lib/capture.js"); // first, or it would miss words
  // Automatic gain and noise suppression would flatten the stress that is to be heard.
  const audio = { echoCancellation, autoGainControl: false, noiseSuppression: false };
  const stream = await navigator.mediaDevices.getUserMedia({ audio }).catch((error) => {
    context.close();
    throw new Error(`The microphone cannot be used: ${error.message || error.name}.`);
  });
  const mono = { channelCount: 1, channelCountMode: "explicit" };
  const capture = new AudioWorkletNode(context, "capture", { numberOfOutputs: 0, ...mono });
  // A sixth-order Butterworth filter, with Q in decibels.
  const filters = [-5.72, -3.01, 5.72].map(
    (Q) => new BiquadFilterNode(context, { frequency: 7000, Q }),
  );
  [context.createMediaStreamSource(stream), ...filters, capture].reduce((a, b) => a.connect(b));
  capture.port.onmessage = ({ data }) => {
    meter.value = Math.max(meter.value - 0.03, 1 + Math.log10(peak(data) + 1e-6) / 3); // 60 dB
    take(data);
  };
  return () => {
    capture.port.onmessage = null;
    stream.getTracks().forEach((track) => track.stop());
    context.close();
    meter.value = 0;
  };
}

export function wav(frames) {
  const size = frames.reduce((sum, frame) => sum + frame.byteLength, 0);
  const numbers = (...values) => new Uint32Array(values);
  const format = numbers(16, 0x10001, RATE, 2 * RATE, 0x100002); // PCM, mono, 16 bits
  const parts = ["RIFF", numbers(36 + size), "WAVEfmt ", format, "data", numbers(size)];
  return new Blob([...parts, ...frames], { type: "audio/wav" });
}

let speaker;

/** Phones let a page make sound only if it began to during a tap. */
export function wakeSpeaker() {
  (speaker ??= new AudioContext()).resume();
}

/** Starts a sound file, and returns its node, which can be stopped and says when it has ended. */
export async function play(blob) {
  wakeSpeaker();
  const buffer = await speaker.decodeAudioData(await blob.arrayBuffer());
  const node = new AudioBufferSourceNode(speaker, { buffer });
  node.connect(speaker.destination);
  node.start();
  return node;
}

let alone;

/** Plays a response's sound in place of the last, or with none, only stops that. */
export async function playAlone(response) {
  const node = response && (await play(await response.blob()));
  alone?.stop();
  alone = node;
}
