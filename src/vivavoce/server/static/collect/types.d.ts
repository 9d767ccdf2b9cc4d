// The server's records of collections, as its JSON has them.

export interface Take {
  id: string;
  speaker: string | null;
  prompt: number;
}

export interface Collection {
  id: string;
  name: string;
  language: string;
  language_name: string;
  prompt_language: string | null;
  prompts: string[];
  folder: string;
  takes: Take[];
  spares: Take[];
  error: string | null;
}

export interface LanguageMatch {
  tag: string;
  name: string;
  exact: boolean;
}
