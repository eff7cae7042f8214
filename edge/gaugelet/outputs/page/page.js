// Users' names reach the page only through textContent.
const EVERY_MS = 300;
const STALE_MS = 1500;
const token = new URLSearchParams(location.search).get("token");
const headers = token ? { Authorization: `Bearer ${encodeURIComponent(token)}` } : {};
const main = document.querySelector("main");

function element(tag, text, colour) {
  return Object.assign(document.createElement(tag), { textContent: text, className: colour });
}

function plot(place, figure) {
  const layout = {
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { color: "#94a3b8", size: 0.85 * parseFloat(getComputedStyle(place).fontSize) },
    margin: { l: 10, r: 10, t: 30, b: 10 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    width: place.clientWidth,
    height: place.clientHeight,
    ...figure.layout,
  };
  Plotly.react(place, figure.data, layout, { staticPlot: true });
}

function showGauge(section, gauge) {
  const part = (name) => section.querySelector(name);
  part("h1").textContent = [...new Set([gauge.name, gauge.headline])].join(" · ");
  for (const name of ["value", "uncertainty", "verdict", "reason"]) {
    part(`.${name}`).textContent = gauge[name];
  }
  part(".value").classList.toggle("long", gauge.value.length > 18);
  part(".standing").className = `standing ${gauge.colour}`;
  part(".details").replaceChildren(...gauge.details.map((text) => element("li", text, "")));
  part(".events").replaceChildren(...gauge.events.map(([text, colour]) => element("li", text, colour)));
  plot(part(".trend"), gauge.trend);
  plot(part(".picture"), gauge.picture);
}

function showHealth({ sensors, gauges, outputs }) {
  const chip = ({ name, problem }, fine) =>
    element("span", `${name}: ${problem || fine}`, problem ? "red" : "green");
  const troubled = [...gauges, ...outputs].filter((part) => part.problem || part.lost);
  document.querySelector("footer").replaceChildren(
    ...sensors.map((sensor) => chip(sensor, `${sensor.frames} frames, ${sensor.lost_frames} lost`)),
    ...troubled.map((part) => chip(part, `${part.lost} lost`)),
  );
}

function alarm(text) {
  document.querySelector("#alarm").textContent = text;
  document.body.classList.toggle("offline", Boolean(text));
}

async function refresh() {
  try {
    const response = await fetch("state", { headers, signal: AbortSignal.timeout(STALE_MS) });
    if (!response.ok) return alarm(await response.text());
    const state = await response.json();
    alarm(state.running ? "" : "The station is not measuring");
    if (!state.running) return;
    while (main.children.length > state.gauges.length) main.lastElementChild.remove();
    state.gauges.forEach((gauge, i) => {
      if (!main.children[i]) main.append(document.querySelector("template").content.cloneNode(true));
      showGauge(main.children[i], gauge);
    });
    showHealth(state.health);
  } catch {
    alarm("No connection to the station");
  } finally {
    setTimeout(refresh, EVERY_MS);
  }
}

refresh();
