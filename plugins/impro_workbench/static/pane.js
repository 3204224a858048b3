// One picture on the stage. Values, boxes and clicks count only once its tiles are on the screen.

import { html, useEffect, useLayoutEffect, useRef, useState } from "./vendor/preact.js";
import { displayOf, groundOf, isOutlined, look, view } from "./view.js";
import { Viewer } from "./viewer.js";

/**
 * `rough` is a sketch that stands in for the picture. `isStale` says that a newer one is awaited.
 * `onPoint` gets the pixel under the pointer, `onPick` a clicked one, and `onBox` a dragged box.
 */
export function Pane({ picture, rough, isStale, label, viewers, isMain, mark, ...on }) {
  const element = useRef(/** @type {any} */ (null));
  const own = useRef(/** @type {any} */ ({ pointer: null })).current;
  const [shown, setShown] = useState("");
  const isCurrent = shown === picture.id && !rough && !isStale;
  Object.assign(own, on, { picture, isCurrent });

  function point() {
    if (!own.pointer) return;
    const pixel = own.viewer.pixelAt(own.viewer.map.containerPointToLatLng(own.pointer));
    own.onPoint(pixel && own.isCurrent ? { picture: own.picture, ...pixel } : null);
  }

  useLayoutEffect(() => {
    const viewer = new Viewer(element.current);
    own.viewer = viewer;
    viewers.add(viewer);
    viewer.map.on("moveend", () => {
      point();
      if (!isMain) return;
      own.onZoom(viewer.map.getZoom());
      if (JSON.stringify(viewer.place) !== JSON.stringify(view().place ?? null))
        look({ place: viewer.place });
    });
    viewer.map.on("move", () => {
      if (element.current?.matches(":hover, :focus"))
        for (const other of viewers) if (other !== viewer) other.follow(viewer);
    });
    viewer.map.on("mousemove", ({ containerPoint }) => {
      own.pointer = containerPoint;
      point();
    });
    viewer.map.on("mouseout", () => {
      own.pointer = null;
      own.onPoint(null);
    });
    viewer.map.on("click", ({ latlng }) => {
      const pixel = viewer.pixelAt(latlng);
      if (pixel && own.isCurrent) own.onPick?.(pixel);
    });
    return () => {
      if (own.pointer) own.onPoint(null);
      viewers.delete(viewer);
      viewer.close();
    };
  }, []);

  const query = {
    id: groundOf(picture).id,
    display: JSON.stringify(displayOf(groundOf(picture))),
    objects: isOutlined(picture) ? picture.id : "",
  };
  useLayoutEffect(() => {
    const [width, height] = rough?.size ?? [picture.width, picture.height];
    const done = (id) => () => {
      element.current.dataset.shown = id;
      setShown(id);
    };
    own.viewer.resize(width, height, view().place);
    if (rough) own.viewer.showSketch(rough, done("rough"));
    else own.viewer.showTiles(query, done(picture.id), () => own.onLost());
  }, [rough || JSON.stringify(query)]);
  useLayoutEffect(point, [isCurrent, picture.id]);
  const box = isCurrent ? mark?.box : null;
  useLayoutEffect(() => own.viewer.mark(box), [`${box}`]);
  useEffect(() => {
    if (box && mark.isNew) own.viewer.reveal(box);
  }, [`${box}`]);
  const canDrag = !!on.onBox && isCurrent;
  useLayoutEffect(
    () => (canDrag ? own.viewer.drawBox((dragged) => own.onBox(dragged)) : undefined),
    [canDrag, picture.id],
  );
  const badge = [label, shown === "rough" && "Rough preview"].filter(Boolean).join(": ");
  return html`
    <div class=${canDrag ? "pane drawing" : "pane"}>
      <div class="map" ref=${element} role="img" aria-label=${label || "Picture"} />
      ${badge && html`<span class="badge">${badge}</span>`}
    </div>`;
}
