import { upload } from "../api/client";
import type { Task } from "../api/schema";
import { track } from "../tasks/track";
import { dismiss, toast } from "../ui/toast";

/** Shows how much of a file has been sent, for as long as that takes. */
export async function sending<T>(file: File, send: (onProgress: (part: number) => void) => Promise<T>): Promise<T> {
  const id = toast({ tone: "busy", text: `Sending ${file.name}…` });
  try {
    return await send((part) => toast({ tone: "busy", text: `Sending ${file.name}: ${Math.floor(part * 10) * 10}%` }, id));
  } finally {
    dismiss(id);
  }
}

/** Copies files to a folder of Androids. Without a folder they go to Download, and an APK is installed instead. */
export async function sendFiles(selector: string, files: File[], folder?: string): Promise<Task[]> {
  const ends: Promise<Task>[] = [];
  for (const file of files) {
    const answer = await sending(file, (onProgress): Promise<{ task: Task }> => {
      if (!folder && /\.apk$/i.test(file.name)) return upload("/api/apps/sideload", file, { query: { selector }, onProgress });
      return upload("/api/files/push", file, { query: { selector, remote: folder?.replace(/\/?$/, "/") }, onProgress });
    });
    ends.push(track(answer));
  }
  return Promise.all(ends);
}
