// A document, as its JSON has it.

export type Side = "source" | "target";

export interface Word {
  text: string;
  start: number | null;
  end: number | null;
  emphasis: number;
  joined?: boolean;
}

export interface Line {
  language: string;
  text: string;
  start: number | null;
  end: number | null;
  words: Word[];
}

export interface Sentence {
  id: number;
  speaker: string;
  confidence: number;
  flags: string[];
  source: Line;
  target: Line | null;
  links: [number, number][];
}

export interface Overview {
  media: { duration: number | null };
  models: Record<string, string>;
  sentences: { source: { language: string }; target: { language: string } | null }[];
}

/** A sound's level and pitch, a byte for each step. `start` is the time of its first step. */
export interface Trace {
  step_s: number;
  start: number;
  level: Uint8Array;
  pitch: Uint8Array;
}

export interface PackedTrace {
  step_s: number;
  level: string;
  pitch: string;
}
