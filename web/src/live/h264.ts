/** Says whether a picture in Annex B form is a key frame: whether its first slice is an IDR one. */
export function isKeyFrame(picture: Uint8Array): boolean {
  for (let i = 0; i + 3 < picture.length; i++) {
    if (picture[i] !== 0 || picture[i + 1] !== 0 || picture[i + 2] !== 1) continue;
    const type = (picture[i + 3] ?? 0) & 0x1f;
    if (type >= 1 && type <= 5) return type === 5;
  }
  return false;
}
