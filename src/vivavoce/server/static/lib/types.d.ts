// The server's records, as its JSON has them.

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

export interface Capabilities {
  sources: string[];
  targets: string[];
  names: Record<string, string>;
  language: string | null;
  to: string | null;
  timing: string;
  limits: Record<string, number>;
}
