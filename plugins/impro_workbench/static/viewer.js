// A picture that can be zoomed and panned, by Leaflet. At zoom 0 a pixel is a pixel.

import { address } from "./api.js";
import { clamp } from "./parts.js";

const TILE = 512;
const CRS = { ...L.CRS.Simple, transformation: new L.Transformation(1, 0, 1, 0) };
/** @param {number[]} box */
const boundsOf = ([left, top, width, height]) =>
  L.latLngBounds([top, left], [top + height, left + width]);

/** The tiles at a picture's edges are smaller than the others. */
const Tiles = L.GridLayer.extend({
  createTile({ x, y, z }, done) {
    const tile = document.createElement("div");
    const image = new Image();
    image.onload = () => done(null, tile);
    image.onerror = () => done(new Error("it is no longer there"), tile);
    image.src = address("tile", { .../** @type {any} */ (this).options.query, level: -z, x, y });
    image.alt = "";
    tile.append(image);
    return tile;
  },
});

export class Viewer {
  /** @param {HTMLElement} element */
  constructor(element) {
    const options = { crs: CRS, zoomSnap: 0, minZoom: -16, maxZoom: 6, wheelPxPerZoomLevel: 90 };
    const plain = {
      attributionControl: false,
      zoomControl: false,
      fadeAnimation: false,
      zoomAnimation: false,
    };
    this.map = L.map(element, { ...options, ...plain }).setView([0, 0], 0);
    this.layers = /** @type {L.Layer[]} */ ([]);
    this.box = L.rectangle(boundsOf([0, 0, 1, 1]), { className: "box", interactive: false });
    this.width = this.height = 0;
    this.isFitted = true;
    this.isFitting = false;
    this.map.on("movestart", () => {
      if (!this.isFitting) this.isFitted = false;
    });
    this.map.on("zoomend", () => element.classList.toggle("enlarged", this.map.getZoom() >= 0));
    this.watcher = new ResizeObserver(() => {
      this.map.invalidateSize();
      if (this.isFitted) this.fit();
    });
    this.watcher.observe(element);
  }

  get bounds() {
    return boundsOf([0, 0, this.width, this.height]);
  }

  hasSizeOf({ width, height }) {
    return width === this.width && height === this.height;
  }

  /** The pixel at a place, if the picture has one there. */
  pixelAt({ lat, lng }) {
    const [x, y] = [Math.floor(lng), Math.floor(lat)];
    return x >= 0 && y >= 0 && x < this.width && y < this.height ? { x, y } : null;
  }

  close() {
    this.watcher.disconnect();
    this.map.remove();
  }

  /** The part that is in view, with a margin: left, top, width and height. */
  get window() {
    const bounds = this.map.getBounds().pad(0.05);
    const [left, right] = [bounds.getWest(), bounds.getEast()].map((x) => clamp(x, 0, this.width));
    const [top, bottom] = [bounds.getSouth(), bounds.getNorth()].map((y) =>
      clamp(y, 0, this.height),
    );
    const part = [left, top, right - left, bottom - top].map(Math.floor);
    return part[2] > 0 && part[3] > 0 ? part : null;
  }

  /** Where it looks, or null while the whole picture is fitted in. */
  get place() {
    const { lat, lng } = this.map.getCenter();
    const size = [this.width, this.height];
    return this.isFitted ? null : { size, centre: [lat, lng], zoom: this.map.getZoom() };
  }

  /** Take on a picture's size. It is fitted in, unless `place` is for one of that size. */
  resize(width, height, place) {
    if (this.hasSizeOf({ width, height })) return;
    for (const old of this.layers.splice(0)) old.remove();
    Object.assign(this, { width, height });
    if (`${place?.size}` !== `${[width, height]}`) return this.fit();
    this.map.setView(place.centre, place.zoom, { animate: false });
    this.isFitted = false;
  }

  /** The old picture stays until the new one is whole, so that nothing flickers. */
  replaceBy(layer, onShown) {
    this.layers.push(layer);
    layer.once("load", () => {
      if (!this.layers.includes(layer)) return;
      for (const old of this.layers.splice(0, this.layers.indexOf(layer))) old.remove();
      onShown();
    });
    layer.addTo(this.map);
  }

  showTiles(query, onShown, onLost) {
    const options = { tileSize: TILE, bounds: this.bounds, minZoom: -16, maxNativeZoom: 0 };
    const eager = { keepBuffer: 1, updateWhenIdle: false };
    const layer = new /** @type {any} */ (Tiles)({ ...options, ...eager, query });
    layer.once("tileerror", onLost);
    this.replaceBy(layer, onShown);
  }

  showSketch({ source, window }, onShown) {
    this.replaceBy(L.imageOverlay(source, boundsOf(window), { pane: "tilePane" }), onShown);
  }

  fit() {
    const room = this.map.getSize();
    const scale = Math.min((room.x - 24) / this.width, (room.y - 24) / this.height, 32);
    this.isFitted = this.isFitting = true;
    if (scale > 0 && this.width)
      this.map.setView(this.bounds.getCenter(), Math.log2(scale), { animate: false });
    this.isFitting = false;
  }

  mark(box) {
    if (box) this.box.setBounds(boundsOf(box)).addTo(this.map);
    else this.box.remove();
  }

  /** Bring a box into view, at a size that can be seen. */
  reveal(box) {
    const bounds = boundsOf(box);
    const side = Math.max(box[2], box[3], 8);
    const zoom = this.map.getZoom();
    if (side * 2 ** zoom >= 16 && this.map.getBounds().contains(bounds)) return;
    const legible = clamp(zoom, Math.log2(32 / side), Math.log2(400 / side));
    this.map.setView(bounds.getCenter(), legible, { animate: false });
  }

  /** Let a drag draw a box, until the function that is returned is called. */
  drawBox(onDone) {
    const element = this.map.getContainer();
    const place = (event) => {
      const { lat, lng } = this.map.mouseEventToLatLng(event);
      return [clamp(lng, 0, this.width), clamp(lat, 0, this.height)].map(Math.round);
    };
    element.onpointerdown = (down) => {
      const [x, y] = place(down);
      const boxTo = (event) => {
        const [u, v] = place(event);
        return [Math.min(x, u), Math.min(y, v), Math.abs(u - x), Math.abs(v - y)];
      };
      element.setPointerCapture(down.pointerId);
      element.onpointermove = (event) => this.box.setBounds(boundsOf(boxTo(event))).addTo(this.map);
      element.onpointerup = (event) => {
        element.onpointermove = element.onpointerup = null;
        if (boxTo(event).slice(2).every(Boolean)) onDone(boxTo(event));
      };
    };
    this.map.dragging.disable();
    return () => {
      element.onpointerdown = element.onpointermove = element.onpointerup = null;
      this.map.dragging.enable();
      this.box.remove();
    };
  }

  /** Show what another shows, if their pictures have one size. */
  follow(other) {
    const [centre, zoom] = [other.map.getCenter(), other.map.getZoom()];
    const isThere =
      this.map.getZoom() === zoom &&
      this.map.project(centre).distanceTo(this.map.project(this.map.getCenter())) < 1.5;
    if (this.hasSizeOf(other) && !isThere) this.map.setView(centre, zoom, { animate: false });
    this.isFitted = other.isFitted;
  }
}
