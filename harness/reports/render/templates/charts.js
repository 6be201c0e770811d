const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

// Plotly reads tags and entities in every label.
const asText = (words) => words.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function errorBars(values, ends, colour) {
  const reach = (side) => ends.map((own, at) => (own[side] === null ? null : Math.abs(own[side] - values[at])));
  return { visible: ends.length > 0, array: reach(1), arrayminus: reach(0), color: colour, thickness: 1.2, width: 0 };
}

function trace(series, figure) {
  const style = FIGURES.styles[series.style] ?? { colour: FIGURES.grey };
  const line = { color: style.colour, width: 2 };
  const marker = { color: style.colour, symbol: style.symbol, size: 11, line: { color: theme("--paper"), width: 0.5 } };
  const looks = {
    "marks": { mode: "markers", marker },
    "dots": { mode: "markers", marker: { color: style.colour, size: 4, opacity: 0.6 } },
    "bars": { type: "bar", orientation: "h", width: 0.6, marker: { color: style.colour, opacity: 0.6 } },
    "line": { mode: "lines", line },
    "marked line": { mode: "lines+markers", line, marker: { ...marker, size: 7 } },
    "dashes": { mode: "lines", line: { ...line, width: 1, dash: "dot" }, hoverinfo: "skip" },
    "rule": { mode: "lines", line: { color: theme("--ink"), width: 4 }, hoverinfo: "skip" },
  }[series.mode];
  const hovertemplate = looks.hoverinfo ? null : figure.y.labels.length ? "%{x:.4~g}" : "%{x:.4~g}, %{y:.5~g}";
  return {
    type: "scatter", name: asText(series.name), x: series.x, y: series.y, hovertemplate, ...looks,
    error_x: errorBars(series.x, series.x_ends, style.colour), error_y: errorBars(series.y, series.y_ends, style.colour),
  };
}

function shortened(words, most) {
  const half = Math.floor(most / 2);
  return words.length <= most ? words : `${words.slice(0, half - 1)}…${words.slice(-half)}`;
}

function axis(own, values, width) {
  const shared = { title: { text: asText(own.title), standoff: 8 }, gridcolor: theme("--line"), zeroline: false, automargin: true };
  if (own.labels.length) {
    const [top, bottom] = own.limits ?? [-0.6, own.labels.length - 0.4];
    const ticks = { tickvals: [...own.labels.keys()], ticktext: own.labels.map((label) => asText(shortened(label, width / 18))), ticklabelstandoff: 6 };
    return { ...shared, ...ticks, range: [bottom, top] };
  }
  if (!own.log) return { ...shared, range: own.limits };
  if (own.ticks.length) return { ...shared, type: "log", tickvals: own.ticks, tickformat: "," };
  const span = Math.max(...values) / Math.min(...values);
  const dtick = Math.log10(span) * 150 > width ? 1 : span > 4 ? "D2" : null;
  return { ...shared, type: "log", tickformat: "~g", tickangle: 0, dtick, nticks: Math.floor(width / 70) };
}

function draw(element) {
  const figure = FIGURES.list[element.dataset.figure];
  const values = (name) => figure.series.flatMap((one) => [...one[name], ...one[`${name}_ends`].flat()]).filter(Boolean);
  const layout = {
    xaxis: axis(figure.x, values("x"), element.clientWidth * (figure.y.labels.length ? 0.65 : 1)),
    yaxis: axis(figure.y, values("y"), element.clientWidth),
    margin: { t: 10, r: 12, b: 40, l: 40 }, paper_bgcolor: "transparent", plot_bgcolor: "transparent",
    font: { color: theme("--ink"), family: "system-ui, sans-serif" }, hoverlabel: { namelength: -1 },
    showlegend: false, hovermode: "closest", width: element.clientWidth, height: element.clientHeight,
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger must scroll the page
  };
  Plotly.react(element, figure.series.map((series) => trace(series, figure)), layout, { displayModeBar: false });
  element.dataset.width = element.clientWidth;
}
