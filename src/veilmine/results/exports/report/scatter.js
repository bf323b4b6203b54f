// Support against confidence, coloured by lift. Returns the function that shows other rows.
function scatter(data, canvas) {
  const { support, confidence, lift } = data.measures;
  const range = (values) => [
    values.reduce((a, b) => Math.min(a, b)),
    values.reduce((a, b) => Math.max(a, b)),
  ];
  const [fewest, most] = range(support).map((value, end) => value * (end ? 1.12 : 0.89));
  const floor = Math.min(Math.floor(range(confidence)[0] * 10), 9) / 10;
  const ceiling = Math.max(Math.ceil(range(confidence)[1] * 10) / 10, floor + 0.1);
  const [low, high] = range(lift).map((value) => Math.max(value, 0.01));
  byId("low").textContent = measure("lift", low, data.exact);
  byId("high").textContent = measure("lift", high, data.exact);
  const between = (value, from, to) => Math.max(Math.log(value / from) / Math.log(to / from) || 0, 0);
  const shades = lift.map((value) => Math.round(between(value, low, high) * (data.colours.length - 1)));

  let rows = Uint32Array.from(support.keys()), width, height;
  const x = (value) => 54 + (width - 70) * between(value, fewest, most);
  const y = (value) => 12 + (height - 56) * (ceiling - value) / (ceiling - floor);

  function axes(pen) {
    Object.assign(pen, { font: "12px system-ui, sans-serif", textAlign: "right", textBaseline: "middle" });
    const line = (...box) => {
      pen.fillStyle = "#e6eaef";
      pen.fillRect(...box);
      pen.fillStyle = "#5d6b7a";
    };
    for (let part = floor; part < ceiling + 0.01; part += ceiling - floor > 0.25 ? 0.1 : 0.05) {
      line(54, y(part), width - 70, 1);
      pen.fillText(percent(part), 50, y(part));
    }
    pen.textAlign = "center";
    let last = -Infinity;
    for (let power = -10; power <= 0; power++) {
      for (const step of most / fewest > 12 ? [1, 2, 5] : [1, 1.5, 2, 3, 4, 5, 6, 8]) {
        const tick = step * 10 ** power;
        if (tick < fewest || tick > Math.min(most, 1) || x(tick) - last < 44) continue;
        last = x(tick);
        line(last, 12, 1, height - 56);
        pen.fillText(percent(tick), last, height - 30);
      }
    }
    pen.fillText("Support (log scale)", width / 2 + 20, height - 9);
    pen.save();
    pen.rotate(-Math.PI / 2);
    pen.fillText("Confidence", 16 - height / 2, 7);
    pen.restore();
  }

  function draw() {
    ({ clientWidth: width, clientHeight: height } = canvas);
    const scale = Math.max(devicePixelRatio, 2);
    Object.assign(canvas, { width: width * scale, height: height * scale });
    const pen = canvas.getContext("2d");
    pen.scale(scale, scale);
    axes(pen);
    // One dot a spot, of the highest lift there, so the work is bounded by the chart's size.
    const spots = new Map();
    for (const row of rows) {
      const spot = (x(support[row]) >> 1) * 4096 + (y(confidence[row]) >> 1);
      if (!(lift[spots.get(spot)] >= lift[row])) spots.set(spot, row);
    }
    const radius = spots.size > 2000 ? 2 : spots.size > 200 ? 3 : 4.5;
    pen.globalAlpha = 0.85;
    for (const row of [...spots.values()].sort((a, b) => lift[a] - lift[b])) {
      pen.fillStyle = data.colours[shades[row]];
      pen.beginPath();
      pen.arc(x(support[row]), y(confidence[row]), radius, 0, 2 * Math.PI);
      pen.fill();
    }
    canvas.onpointermove = canvas.onpointerdown = (event) => point(event, spots.values());
  }

  function point(event, drawn) {
    let nearest, best = 16;
    for (const row of drawn) {
      const away = Math.hypot(x(support[row]) - event.offsetX, y(confidence[row]) - event.offsetY);
      if (away < best) [nearest, best] = [row, away];
    }
    if (nearest === undefined) return;
    const sides = data.sides.map((side) => data.itemsets[side[nearest]].map((n) => data.labels[n]).join(", "));
    const numbers = Object.entries(data.measures).map(
      ([name, values]) => `${name} ${measure(name, values[nearest], data.exact)}`,
    );
    byId("pointed").textContent = `${sides.join(" ⇒ ")} (${numbers.join(", ")})`;
  }

  new ResizeObserver(draw).observe(canvas);
  return (chosen) => {
    rows = chosen;
    draw();
  };
}
