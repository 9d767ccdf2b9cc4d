// The player: the picture, the subtitles and the controls.

import { clock } from "/viewer/viewer.js";
import { ask, persistently } from "../lib/api.js";
import { stored, useVisit } from "../lib/state.js";
import { IconButton, reading, Select } from "../lib/widgets.js";
import { html, useComputed, useRef, useSignal, useSignalEffect } from "../vendor/preact.js";

/** @import {Player} from "./player.js" */

const DRIFT_S = 0.2; // of the picture from the sound, before it is put right
const LEAD_IN_S = 0.2; // A sentence's sound may begin a little before its subtitle.
const RATES = [0.5, 0.75, 1, 1.25, 1.5, 2].map((rate) => [`${rate}`, `${rate}×`]);
const NAMES = { source: "Original", target: "Dub" };

const captions = stored("captions", true);

/** @param {{player: Player}} props */
export function Stage({ player }) {
  const node = useRef(/** @type {HTMLElement | null} */ (null));
  const picture = useSignal(player.document.job.peek().picture);
  const playing = player.playing.value;
  const fullScreen = () =>
    document.fullscreenElement ? document.exitFullscreen() : node.current?.requestFullscreen();
  return html`
    <div ref=${node} class="stage ${picture.value ? "film" : ""}" role="group" aria-label="Player">
      <div class="screen" onClick=${() => player.toggle()}>
        ${picture.value && html`<${Picture} player=${player} onError=${() => (picture.value = false)} />`}
        ${captions.value && html`<${Subtitles} player=${player} />`}
      </div>
      <${SeekBar} player=${player} />
      <div class="controls">
        <${IconButton} icon=${playing ? "pause" : "play"} label=${playing ? "Pause" : "Play"}
          keys="Space" onClick=${() => player.toggle()} />
        <${Clock} player=${player} />
        ${
          player.sides.length > 1 &&
          html`<span class="switch" title="D switches">
            ${player.sides.map(
              (side) => html`
                <button class=${side} aria-pressed=${player.side.value === side}
                  onClick=${() => player.switchTo(side)}>${NAMES[side]}</button>
              `,
            )}
          </span>`
        }
        <${Select} class="small" aria-label="Speed" value="${player.rate.value}" options=${RATES}
          onChange=${(/** @type {string} */ rate) => (player.rate.value = Number(rate))} />
        <${IconButton} icon="captions" label="Subtitles" aria-pressed=${captions.value}
          onClick=${() => (captions.value = !captions.value)} />
        ${picture.value && document.fullscreenEnabled && html`<${IconButton} icon="expand" label="Full screen" onClick=${fullScreen} />`}
      </div>
    </div>
  `;
}

/**
 * The upload's own picture, silent, and kept in step with the sound.
 * @param {{player: Player, onError: () => void}} props
 */
function Picture({ player, onError }) {
  const node = useRef(/** @type {HTMLVideoElement | null} */ (null));
  useSignalEffect(() => {
    const [video, time, playing] = [node.current, player.sourceTime.value, player.playing.value];
    if (!video) return;
    video.playbackRate = player.rate.value;
    const drift = Math.abs(video.currentTime - time);
    if (playing ? drift > DRIFT_S && !video.seeking : drift > 0.01) video.currentTime = time;
    if (!playing) video.pause();
    else if (video.paused && !video.ended) video.play().catch(() => {});
  });
  return html`<video ref=${node} muted playsinline src=${player.document.url("sound/upload")} onError=${onError} />`;
}

/** @param {{player: Player}} props */
function Subtitles({ player }) {
  const { document } = player;
  const [side, { job, rtl }] = [player.side.value, document.view.value];
  const cues = useSignal(/** @type {Record<string, import("./types.js").Cue[]>} */ ({}));
  useVisit(
    async (signal) => {
      const url = document.url(`cues/${side}`);
      const found = await persistently(() => ask(url, "GET", undefined, { signal }));
      cues.value = { ...cues.peek(), [side]: found };
    },
    [side, job.revision],
  );
  const text = useComputed(() => {
    const [time, ahead] = [player.time.value, player.playing.value ? 0 : LEAD_IN_S];
    const all = cues.value[player.side.value] ?? [];
    const shown = all.filter(({ start, end }) => start <= time + ahead && time + ahead < end);
    return shown.flatMap(({ rows }) => rows).join("\n");
  }).value;
  const language = player.row.peek()?.[side]?.language ?? "";
  return html`
    <p class="subtitles" lang=${language} dir=${rtl.includes(language) ? "rtl" : "ltr"}>
      ${text
        .split("\n")
        .filter(Boolean)
        .map((row) => html`<span>${row}</span>`)}
    </p>
  `;
}

/** @param {{player: Player}} props */
function SeekBar({ player }) {
  const time = useComputed(() => Math.round(10 * player.time.value) / 10).value;
  return html`
    <input type="range" aria-label="Position" aria-valuetext=${clock(time)} step="any"
      max=${player.duration.value} value=${time} onInput=${reading((to) => player.seek(Number(to)))} />
  `;
}

/** @param {{player: Player}} props */
function Clock({ player }) {
  const now = useComputed(() => clock(player.time.value)).value;
  return html`<span class="clock">${now}<span class="wide"> / ${clock(player.duration.value)}</span></span>`;
}
