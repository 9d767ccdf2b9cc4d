// Runs on the audio thread: low-passed sound at the device's rate in, 16 kHz 16-bit frames out.

// TypeScript has no declarations for an AudioWorklet's globals.
const { AudioWorkletProcessor, registerProcessor, sampleRate } = /** @type {any} */ (globalThis);

const STEP = sampleRate / 16000;
const FRAME = 512;

class Capture extends AudioWorkletProcessor {
  frame = new Int16Array(FRAME);
  filled = 0;
  previous = 0;
  due = 0; // how far beyond the previous sample the next output lies

  /** @param {Float32Array[][]} inputs */
  process([[samples]]) {
    for (const sample of samples ?? []) {
      for (; this.due < 1; this.due += STEP) {
        const value = this.previous + (sample - this.previous) * this.due;
        this.frame[this.filled++] = 32767 * Math.max(-1, Math.min(1, value));
        if (this.filled === FRAME) {
          this.port.postMessage(this.frame);
          this.filled = 0;
        }
      }
      this.due -= 1;
      this.previous = sample;
    }
    return true;
  }
}

registerProcessor("capture", Capture);
