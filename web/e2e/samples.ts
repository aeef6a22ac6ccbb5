import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const shop = "com.example.shop";

const manifest = (code: number): string => `<manifest xmlns:android="http://schemas.android.com/apk/res/android"
  package="${shop}" android:versionCode="${code}" android:versionName="1.${code}">
<uses-sdk android:minSdkVersion="24" android:targetSdkVersion="34"/>
<uses-permission android:name="android.permission.CAMERA"/><uses-permission android:name="android.permission.INTERNET"/>
<application android:hasCode="false" android:label="Shop" android:icon="@mipmap/icon">
  <activity android:name=".Main" android:exported="true"><intent-filter>
    <action android:name="android.intent.action.MAIN"/><category android:name="android.intent.category.LAUNCHER"/>
  </intent-filter></activity>
</application></manifest>`;

/** Makes the samples in a folder, with Android's own tools and ffmpeg. */
export function makeSamples(folder: string): void {
  mkdirSync(join(folder, "res", "mipmap-xhdpi"), { recursive: true });
  function run(line: string): void {
    const [program = "", ...args] = line.split(" ");
    execFileSync(program, args, { cwd: folder, stdio: "pipe" });
  }
  run("ffmpeg -f lavfi -i color=0x2759d8:s=96x96,drawbox=28:28:40:40:white:8 -frames:v 1 res/mipmap-xhdpi/icon.png");
  run("ffmpeg -f lavfi -i color=red:s=320x180 -frames:v 1 red.png");
  run("ffmpeg -f lavfi -i testsrc2=s=320x180:r=10:d=2 -f lavfi -i sine=d=2 -preset ultrafast clip.mp4");
  run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=Shop -keyout key.pem -out cert.pem");
  run("openssl pkcs8 -topk8 -nocrypt -in key.pem -outform DER -out key.pk8");
  run("aapt2 compile --dir res -o res.zip");
  for (const code of [1, 2]) {
    writeFileSync(join(folder, "AndroidManifest.xml"), manifest(code));
    run("aapt2 link -I /usr/share/android-framework-res/framework-res.apk --manifest AndroidManifest.xml -o linked.apk res.zip");
    run(`zipalign -p 4 linked.apk shop-${code}.apk`);
    run(`apksigner sign --key key.pk8 --cert cert.pem shop-${code}.apk`);
  }
}

export const sample = (name: "shop-1.apk" | "shop-2.apk" | "red.png" | "clip.mp4"): string => join(process.env.SF_SAMPLES ?? "", name);
