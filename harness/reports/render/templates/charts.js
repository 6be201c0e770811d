// Draws the figures of FIGURES with Plotly.

const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

// Plotly reads tags and entities in every label.
const asText = (words) => words.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function errorBars(values, ends, colour) {
  const lengths = (side) => ends.map((pair, index) => (pair[side] === null ? null : Math.abs(pair[side] - values[index])));
  return { visible: ends.length > 0, array: lengths(1), arrayminus: lengths(0), color: colour, thickness: 1.2, width: 0 };
}

function trace(series, figure) {
  const style = FIGURES.styles[series.style] ?? { colour: FIGURES.grey };
  const line = { color: style.colour, width: 2 };
  const marker = { color: style.colour, symbol: style.symbol, size: 11, line: { color: theme("--paper"), width: 0.5 } };
  const options = {
    "marks": { mode: "markers", marker },
    "dots": { mode: "markers", marker: { color: style.colour, size: 4, opacity: 0.6 } },
    "bars": { type: "bar", orientation: "h", width: 0.6, marker: { color: style.colour, opacity: 0.6 } },
    "line": { mode: "lines", line },
    "marked line": { mode: "lines+markers", line, marker: { ...marker, size: 7 } },
    "dashes": { mode: "lines", line: { ...line, width: 1, dash: "dot" }, hoverinfo: "skip" },
    "rule": { mode: "lines", line: { color: theme("--ink"), width: 4 }, hoverinfo: "skip" },
  }[series.mode];
  const hovertemplate = figure.y.labels.length ? "%{x:.4~g}" : "%{x:.4~g}, %{y:.5~g}";
  return {
    type: "scatter",
    name: asText(series.name),
    x: series.x,
    y: series.y,
    hovertemplate: options.hoverinfo === "skip" ? null : hovertemplate,
    ...options,
    error_x: errorBars(series.x, series.x_ends, style.colour),
    error_y: errorBars(series.y, series.y_ends, style.colour),
  };
}

function shortened(words, most) {
  const half = Math.floor(most / 2);
  return words.length <= most ? words : `${words.slice(0, half - 1)}…${words.slice(-half)}`;
}

// A narrow axis gets a tick for each power of ten. A wider one gets 1, 2 and 5 ("D2"), or else Plotly's choice.
function logTickStep(values, width) {
  const span = Math.max(...values) / Math.min(...values);
  if (Math.log10(span) * 150 > width) return 1;
  return span > 4 ? "D2" : null;
}

function axisLayout(axis, values, width) {
  const shared = { title: { text: asText(axis.title), standoff: 8 }, gridcolor: theme("--line"), zeroline: false, automargin: true };
  if (axis.labels.length) {
    const [top, bottom] = axis.limits ?? [-0.6, axis.labels.length - 0.4];
    const ticktext = axis.labels.map((label) => asText(shortened(label, width / 18)));
    return { ...shared, tickvals: [...axis.labels.keys()], ticktext, ticklabelstandoff: 6, range: [bottom, top] };
  }
  if (!axis.log) return { ...shared, range: axis.limits };
  if (axis.ticks.length) return { ...shared, type: "log", tickvals: axis.ticks, tickformat: "," };
  const dtick = logTickStep(values, width);
  return { ...shared, type: "log", tickformat: "~g", tickangle: 0, dtick, nticks: Math.floor(width / 70) };
}

function draw(element) {
  const figure = FIGURES.list[element.dataset.figure];
  const values = (name) => figure.series.flatMap((series) => [...series[name], ...series[`${name}_ends`].flat()]).filter(Boolean);
  const shareLeftByLabels = figure.y.labels.length ? 0.65 : 1;
  const layout = {
    xaxis: axisLayout(figure.x, values("x"), element.clientWidth * shareLeftByLabels),
    yaxis: axisLayout(figure.y, values("y"), element.clientWidth),
    margin: { t: 10, r: 12, b: 40, l: 40 }, paper_bgcolor: "transparent", plot_bgcolor: "transparent",
    font: { color: theme("--ink"), family: "system-ui, sans-serif" }, hoverlabel: { namelength: -1 },
    showlegend: false, hovermode: "closest", width: element.clientWidth, height: element.clientHeight,
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // A finger must be able to scroll the page.
  };
  Plotly.react(element, figure.series.map((series) => trace(series, figure)), layout, { displayModeBar: false });
  element.dataset.width = element.clientWidth;
}
