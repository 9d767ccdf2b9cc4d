// The server's records, as its JSON has them.

export type { Line, Sentence, Side, Trace, Word } from "/viewer/types.js";

export interface Capabilities {
  sources: string[];
  targets: string[];
  names: Record<string, string>;
  language: string | null;
  to: string | null;
  timing: string;
  /** The server's own value of each option that a job may set. */
  options: Record<
    string,
    { usual: string | number | null; values?: string[]; changeable: boolean }
  >;
  /** The fields of a job that take a file. */
  attachments: string[];
  limits: Record<string, number>;
}

export interface Job {
  id: string;
  name: string;
  options: { to: string | null; start: number | null } & Record<string, string | number | null>;
  attachments: Record<string, string>;
  recording: string | null;
  picture: boolean;
  formats: string[];
  state: "queued" | "running" | "done" | "failed" | "cancelled";
  error: string | null;
  progress: number | null;
  revision: number;
  version: number;
}
