const MODELS = [
  ["iv_surface", "our surface", "#0072B2"],
  ["iv_svi", "SVI", "#E69F00"],
  ["iv_sabr", "SABR", "#009E73"],
  ["iv_heston", "Heston", "#CC79A7"],
];
const OPTIONS = { responsive: true, displayModeBar: false };
const title = (text) => ({ title: { text } });

function drawSmile(element, slice) {
  const quotes = (key, name, symbol) => ({
    x: slice.strike, y: slice[key], name, mode: "markers", marker: { symbol, size: 5, color: "#555555" },
  });
  const curves = MODELS.map(([key, name, color]) => ({
    x: slice.strike, y: slice[key], name, mode: "lines", line: { color, width: 1.5 },
  }));
  const traces = [quotes("iv_bid", "bid", "triangle-up"), quotes("iv_ask", "ask", "triangle-down"), ...curves];
  const layout = {
    xaxis: title("strike"), yaxis: title("vol, %"), margin: { t: 10, r: 10, l: 50, b: 45 },
    legend: { orientation: "h", y: 1, yanchor: "bottom" },
  };
  Plotly.react(element, traces, layout, OPTIONS);
}

function drawSurface(element, { moneyness, days, vols }) {
  const trace = { type: "surface", x: moneyness, y: days, z: vols, colorscale: "Viridis", showscale: false };
  const scene = {
    xaxis: title("strike / forward"), yaxis: title("days"), zaxis: title("vol, %"),
    aspectmode: "cube", camera: { eye: { x: 1.6, y: -1.6, z: 0.8 } },
  };
  Plotly.react(element, [trace], { scene, uirevision: "kept", margin: { t: 0, r: 0, l: 0, b: 0 } }, OPTIONS);
}

function start(explorer) {
  const days = JSON.parse(explorer.querySelector("script").textContent);
  const [day, expiry, smile, surface] = [".day", ".expiry", ".smile", ".surface"].map((name) => explorer.querySelector(name));
  const fill = (select, items) => select.replaceChildren(...items.map((item) => new Option(item.label)));

  expiry.onchange = () => drawSmile(smile, days[day.selectedIndex].slices[expiry.selectedIndex]);
  day.onchange = () => {
    const chosen = days[day.selectedIndex];
    fill(expiry, chosen.slices);
    expiry.selectedIndex = chosen.nearest_month;
    expiry.onchange();
    drawSurface(surface, chosen.grid);
  };
  fill(day, days);
  day.onchange();
}

// Plots are drawn as they come into view, so that a page with many markets opens at once.
const observer = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    observer.unobserve(target);
    start(target);
  }
}, { rootMargin: "300px" });
document.querySelectorAll(".explorer").forEach((explorer) => observer.observe(explorer));
