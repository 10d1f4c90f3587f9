// Getting photos from a person, and showing them back with what was found.

import { attempt, button, div, h, note, svg } from "./dom.js";

/** @type {Set<MediaStream>} */
const cameras = new Set();

export function stopCameras() {
  cameras.forEach((camera) => camera.getTracks().forEach((track) => track.stop()));
  cameras.clear();
}

/** @param {(photos: File[]) => unknown} use @param {HTMLElement} place */
async function startCamera(use, place) {
  if (!window.isSecureContext) throw new Error("Browsers allow the camera only on localhost or over HTTPS.");
  const stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "user" } });
  cameras.add(stream);
  const [video, before] = [h("video", { srcObject: stream, muted: true, playsInline: true }), [...place.children]];
  await video.play();
  const shutter = button("Take the photo", async () => {
    const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
    canvas.getContext("2d")?.drawImage(video, 0, 0);
    await use([new File([await canvas.convertToBlob({ type: "image/jpeg", quality: 0.92 })], "camera")]);
  });
  const close = () => {
    stream.getTracks().forEach((track) => track.stop());
    place.replaceChildren(...before);
    place.querySelector("button")?.focus();
  };
  place.replaceChildren(video, div("row", shutter, button("Close the camera", close)));
  shutter.focus();
}

/** A place to drop or choose photos, or to take one. @param {string} label @param {(photos: File[]) => unknown} use */
export function picker(label, use, multiple = false) {
  // The input lies unseen over the whole area, so the browser itself handles clicks, keys and drops.
  const input = h("input", { type: "file", accept: "image/*,.heic,.pgm", multiple });
  input.onchange = () => {
    const photos = [...(input.files ?? [])];
    input.value = "";
    if (photos.length > 0) void attempt(() => use(photos));
  };
  const place = div("stack", h("label", { className: "drop" }, label, input));
  place.append(div("row", button("Use the camera", () => startCamera(use, place))));
  return place;
}

/**
 * @param {File} photo
 * @param {(import("./api.js").Face & {label?: string, match?: boolean})[]} faces
 */
export async function annotated(photo, faces) {
  const image = h("img", { src: URL.createObjectURL(photo), alt: "The photo that was sent" });
  try {
    await image.decode();
  } catch {
    return note("This browser cannot show the photo's format.");
  } finally {
    URL.revokeObjectURL(image.src);
  }
  const [width, height] = [image.naturalWidth, image.naturalHeight];
  const size = width / 26;
  const marks = faces.map(({ box, landmarks, label, match }) =>
    svg(
      "g",
      { class: match ? "matched" : "" },
      svg("rect", { ...box, rx: box.width / 20 }),
      ...landmarks.map(([cx, cy]) => svg("circle", { cx, cy, r: box.width / 110 })),
      svg("text", { x: box.x, y: Math.max(size, box.y - size / 3), "font-size": size }, label ?? ""),
    ),
  );
  return div("photo", image, svg("svg", { viewBox: `0 0 ${width} ${height}`, "aria-hidden": "true" }, ...marks));
}
