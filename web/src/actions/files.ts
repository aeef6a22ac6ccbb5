import { ApiError, upload } from "../api/client";
import type { Task } from "../api/schema";
import { track } from "../tasks/track";
import { dismiss, failed, toast } from "../ui/toast";

type Progress = (part: number) => void;

/** Shows how much of a file has been sent, for as long as that takes. */
export async function sending<T>(file: File, send: (onProgress: Progress) => Promise<T>): Promise<T> {
  const id = toast({ tone: "busy", text: `Sending ${file.name}…` });
  try {
    return await send((part) => toast({ tone: "busy", text: `Sending ${file.name}: ${Math.floor(part * 10) * 10}%` }, id));
  } finally {
    dismiss(id);
  }
}

/** Sends files in turn. One that is refused is named, and does not keep back the rest. */
export async function eachFile(files: File[], send: (file: File, onProgress: Progress) => Promise<unknown>): Promise<void> {
  for (const file of files) {
    await sending(file, (onProgress) => send(file, onProgress)).catch((error) =>
      failed(error instanceof ApiError && !error.message.includes(file.name) ? `${file.name}: ${error.message}` : error),
    );
  }
}

/** Sends files that each start a task, and waits for those. */
async function sendForTasks(files: File[], send: (file: File, onProgress: Progress) => Promise<{ task: Task }>): Promise<Task[]> {
  const ends: Promise<Task>[] = [];
  await eachFile(files, async (file, onProgress) => ends.push(track(await send(file, onProgress))));
  return Promise.all(ends);
}

export const isApp = (name: string): boolean => /\.(apk|xapk|apks|apkm)$/i.test(name);

/** Installs apps without keeping them in the library. */
export const sideload = (selector: string, files: File[]): Promise<Task[]> =>
  sendForTasks(files, (file, onProgress) => upload("/api/apps/sideload", file, { query: { selector }, onProgress }));

export const sendToGallery = (selector: string, files: File[]): Promise<Task[]> =>
  sendForTasks(files, (file, onProgress) => upload("/api/files/gallery", file, { query: { selector }, onProgress }));

/** Copies files to a folder of Androids. Without a folder they go to Download, and an app is installed instead. */
export const sendFiles = (selector: string, files: File[], folder?: string): Promise<Task[]> =>
  sendForTasks(files, (file, onProgress) =>
    !folder && isApp(file.name)
      ? upload("/api/apps/sideload", file, { query: { selector }, onProgress })
      : upload("/api/files/push", file, { query: { selector, remote: folder?.replace(/\/?$/, "/") }, onProgress }),
  );
