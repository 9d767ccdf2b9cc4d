// Sound as the server takes and gives it: frames of 16 kHz 16-bit samples.

export const RATE = 16000;

/** @typedef {Int16Array<ArrayBuffer>} Frame */

/** @param {Frame} frame */
export const peak = (frame) => frame.reduce((most, x) => Math.max(most, Math.abs(x)), 0) / 32767;

/** @param {Frame[]} frames */
export function wav(frames) {
  const size = frames.reduce((sum, frame) => sum + frame.byteLength, 0);
  const format = Uint32Array.of(16, 0x10001, RATE, 2 * RATE, 0x100002); // PCM, mono, 16 bits
  const header = ["RIFF", Uint32Array.of(36 + size), "WAVEfmt ", format];
  return new Blob([...header, "data", Uint32Array.of(size), ...frames], { type: "audio/wav" });
}
