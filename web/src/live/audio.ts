import type { AudioInfo } from "../api/schema";
import { Socket } from "../api/socket";

/** Sound that would play this many seconds later than it should is left out, to stay with the picture. */
const mostLate = 0.3;

/** Plays an Android's sound until the returned function is called, or `ended` is. It has to follow a click or a key. */
export function listen(id: number, ended: (why: string) => void): () => void {
  const context = new AudioContext();
  let format: AudioInfo | undefined;
  let next = 0;

  function play(data: ArrayBuffer, { channels, rate, buffer_ms: bufferMs }: AudioInfo): void {
    const samples = new DataView(data);
    const frames = Math.floor(data.byteLength / 2 / channels);
    const lead = bufferMs / 1000;
    if (next < context.currentTime) next = context.currentTime + lead;
    if (frames === 0 || next > context.currentTime + lead + mostLate) return;
    const buffer = context.createBuffer(channels, frames, rate);
    for (let channel = 0; channel < channels; channel++) {
      const out = buffer.getChannelData(channel);
      for (let i = 0; i < frames; i++) out[i] = samples.getInt16((i * channels + channel) * 2, true) / 32768;
    }
    const source = new AudioBufferSourceNode(context, { buffer });
    source.connect(context.destination);
    source.start(next);
    next += buffer.duration;
  }

  const socket = new Socket<AudioInfo>(
    `/api/instances/${id}/audio`,
    {},
    {
      message(info) {
        format = info;
      },
      binary: (data) => format && play(data, format),
      closed(why) {
        // "busy" is a change of hands, which an admin listens through.
        const over = why && why.code !== "busy";
        if (over) ended(why.message);
        return !over;
      },
    },
  );
  return () => {
    socket.close();
    void context.close();
  };
}
