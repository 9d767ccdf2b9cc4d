import type { Job, Line, Side } from "../lib/types.js";

export type BriefLine = Omit<Line, "words">;

/** A sentence as the list has it. */
export interface Row {
  id: number;
  speaker: string;
  confidence: number;
  flags: string[];
  /** Shown in subtitles and not dubbed: a sound, a song or a sign. */
  silent: boolean;
  source: BriefLine;
  target: BriefLine | null;
  written: boolean;
  checked: boolean;
  note: string | null;
  /** It shows an edit that the server has not confirmed. */
  unsaved?: boolean;
}

export interface View {
  job: Job;
  to: string | null;
  media: { duration: number | null };
  models: Record<string, string>;
  speakers: Record<string, { voice?: string }>;
  sentences: Row[];
  /** The sentences that the next step would change, if there is such a step. */
  undo: number[] | null;
  redo: number[] | null;
  synced: boolean;
  rtl: string[];
  advice: string | null;
}

export interface Correction {
  source?: string;
  target?: string;
  speaker?: string;
  start?: number;
  end?: number;
  checked?: boolean;
}

/** A request that changes the document. */
export interface Edit {
  key: string;
  method: string;
  path: string;
  body?: object;
  id?: number;
  /** How that sentence is shown until the server has answered; null if it is deleted. */
  shown?: Correction | null;
  /** Sentences whose new text only the server knows. They cannot be typed in until it answers. */
  locks?: number[] | "all";
  /** Why the server refused it. */
  refusal?: string;
}

/** The text that is open for typing. `typed` is null until it is changed. */
export interface Field {
  id: number;
  side: Side;
  typed: string | null;
  caret?: number;
}

export interface Cue {
  start: number;
  end: number;
  rows: string[];
}
