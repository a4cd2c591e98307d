// Plays the film that report/replay/page.py encodes. Names and labels are only ever set as text.
"use strict";
(async () => {
  const LEVELS = 254, INSET = 3;
  const RAMP = [[0, 34, 78], [67, 78, 108], [125, 124, 120], [188, 174, 108], [254, 232, 56]]; // cividis
  const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const [play, scrubber, stepLabel, trial, speed, sides, data] =
    ["play", "scrubber", "step", "trial", "speed", "sides", "data"].map((id) => document.getElementById(id));

  const unpacked = new Blob([bytes(data.textContent)]).stream().pipeThrough(new DecompressionStream("deflate"));
  const film = await new Response(unpacked).json();
  const bitmaps = await Promise.all(film.bitmaps.map(async ({ png, small }) => {
    const image = new Image();
    await new Promise((loaded) => Object.assign(image, { onload: loaded, src: `data:image/png;base64,${png}` }));
    return { image, small };
  }));

  let timeline = [], updates = [], timer = null;

  function add(parent, tag, className = "", text = "") {
    return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
  }

  // To `digits` figures of the largest value in the span.
  function show(value, [low, high], digits = 4) {
    if (value === null) return "–";
    const unit = 10 ** (Math.floor(Math.log10(Math.max(Math.abs(low), Math.abs(high)) || 1)) + 1 - digits);
    return String(Number((Math.round(value / unit) * unit).toPrecision(digits + 1)));
  }

  function penOf(canvas, width, height) {
    Object.assign(canvas, { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) });
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.lineJoin = "round";
    return pen;
  }

  function drawShape(pen, [kind, numbers, colour, detail]) {
    const [x, y, width, height] = numbers;
    Object.assign(pen, { fillStyle: colour, strokeStyle: colour, lineWidth: kind === "line" ? detail : 1 });
    pen.beginPath();
    if (kind === "text") return pen.fillText(detail, x, y);
    if (kind === "image") {
      pen.imageSmoothingEnabled = !bitmaps[detail].small;
      return pen.drawImage(bitmaps[detail].image, x, y, width, height);
    }
    if (kind === "circle") pen.arc(x, y, width, 0, 2 * Math.PI);
    if (kind === "rectangle") pen.rect(x, y, width, height);
    if (kind === "line") for (let at = 0; at < numbers.length; at += 2) pen.lineTo(numbers[at], numbers[at + 1]);
    return detail === true ? pen.fill() : pen.stroke();
  }

  // Each of the following builds one thing, and returns how to bring it to a moment of its clip.

  function world(parent, clip) {
    const canvas = add(parent, "canvas", "world"), pen = penOf(canvas, ...film.size);
    Object.assign(canvas, { role: "img", ariaLabel: "The world" }).style.width = `${film.size[0] + 2}px`;
    Object.assign(pen, { font: "12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
    return (moment) => {
      pen.clearRect(0, 0, ...film.size);
      clip.pictures[moment].forEach((shape) => drawShape(pen, shape));
    };
  }

  function lines(heading, pen, [width, height], track, rows, xs) {
    const [low, high] = track.span;
    const yOf = (value) => high > low ? height - INSET - (height - 2 * INSET) * (value - low) / (high - low) : height / 2;
    const spans = rows.map((values) => [Math.min(...values), Math.max(...values)]);
    const readings = rows.map((values, row) => {
      Object.assign(pen, { strokeStyle: film.colours[row], lineWidth: 1.5 }).beginPath();
      values.forEach((value, moment) => {
        if (value !== null) pen[(values[moment - 1] ?? null) === null ? "moveTo" : "lineTo"](xs[moment], yOf(value));
      });
      pen.stroke();
      const key = add(heading, "span", "key");
      add(key, "i").style.background = film.colours[row];
      key.append(track.labels[row]);
      return add(key, "b");
    });
    return (moment) => readings.forEach((reading, row) => { reading.textContent = show(rows[row][moment], spans[row]); });
  }

  function shade(level) {
    if (level > LEVELS) return [255, 255, 255];
    const place = level / LEVELS * (RAMP.length - 1), below = Math.min(Math.floor(place), RAMP.length - 2);
    return RAMP[below].map((part, index) => part + (place - below) * (RAMP[below + 1][index] - part));
  }

  function heatMap(heading, pen, [width, height], track, levels, xs) {
    const count = track.labels.length, [low, high] = track.span, pixels = new ImageData(xs.length, count).data;
    const shades = Array.from({ length: LEVELS + 2 }, (_, level) => [...shade(level), 255]);
    levels.forEach((level, at) => pixels.set(shades[level], 4 * (at % count * xs.length + Math.floor(at / count))));
    const source = new OffscreenCanvas(xs.length, count);
    source.getContext("2d").putImageData(new ImageData(pixels, xs.length), 0, 0);
    pen.imageSmoothingEnabled = count > height;
    xs.forEach((x, moment) => {
      const from = Math.floor(((xs[moment - 1] ?? -x) + x) / 2), to = Math.ceil(((xs[moment + 1] ?? x + 2) + x) / 2);
      pen.drawImage(source, moment, 0, 1, count, from, 0, to - from, height);
    });
    const scale = add(heading, "span", "key", show(low, track.span, 3));
    add(scale, "i", "scale").style.background = `linear-gradient(to right, ${RAMP.map((stop) => `rgb(${stop})`)})`;
    scale.append(show(high, track.span, 3));
    const reading = add(heading, "span", "key");
    let row = 0, now = 0;
    const update = (moment) => {
      const level = levels[(now = moment) * count + row];
      const value = level > LEVELS ? null : low + level / LEVELS * (high - low);
      reading.textContent = `${track.labels[row]} ≈ ${show(value, track.span, 2)}`;
    };
    pen.canvas.onpointermove = (event) => {
      row = Math.max(0, Math.min(count - 1, Math.floor(event.offsetY / height * count)));
      update(now);
    };
    return update;
  }

  function plot(parent, track, series, clip) {
    const block = add(parent, "div", "track"), heading = add(block, "div"), area = add(block, "div", "plot");
    add(heading, "h3", "", track.title);
    const size = [area.clientWidth, track.lines ? 52 : Math.min(128, Math.max(52, 3 * track.labels.length))];
    area.style.height = `${size[1]}px`;
    const canvas = Object.assign(add(area, "canvas"), { role: "img", ariaLabel: `${track.title} over the trial` });
    const limits = track.lines ? track.span.map((value) => show(value, track.span, 3)) : [track.labels.length - 1, 0];
    add(area, "span", "limit", limits[0]).style.bottom = 0;
    add(area, "span", "limit", limits[1]).style.top = 0;
    const shareOf = (step) => step / (timeline.at(-1) || 1), xs = clip.steps.map((step) => size[0] * shareOf(step));
    const draw = track.lines ? lines : heatMap, cursor = add(area, "div", "cursor");
    const update = draw(heading, penOf(canvas, ...size), size, track, track.lines ? series : bytes(series), xs);
    area.onpointerdown = area.onpointermove = (event) => {
      if (event.buttons !== 1) return;
      const share = (event.clientX - area.getBoundingClientRect().left) / area.clientWidth;
      const gaps = timeline.map((step) => Math.abs(shareOf(step) - share));
      seek(gaps.indexOf(Math.min(...gaps)));
    };
    return (moment) => {
      cursor.style.left = `${100 * shareOf(clip.steps[moment])}%`;
      update(moment);
    };
  }

  function side(section, name, clip) {
    const stage = add(section, "div", "stage"), status = add(add(stage, "h2", "", name && `${name} `), "span", "status");
    const parts = film.size ? [world(stage, clip)] : [], plots = add(section, "div");
    parts.push(...film.tracks.map((track, index) => plot(plots, track, clip.series[index], clip)));
    return (step) => {
      const moment = clip.steps.findLastIndex((each) => each <= step);
      status.textContent = `step ${clip.steps[moment]}${clip.ended && moment === clip.steps.length - 1 ? ", ended" : ""}`;
      parts.forEach((update) => update(moment));
    };
  }

  function build() {
    const { clips } = film.scenes[trial.selectedIndex], scrolled = scrollY;
    timeline = [...new Set(clips.flatMap((clip) => clip.steps))].sort((one, other) => one - other);
    scrubber.max = timeline.length - 1;
    sides.replaceChildren();
    updates = clips.map(() => add(sides, "section")).map((section, index) => side(section, film.sides[index], clips[index]));
    goTo(scrubber.valueAsNumber);
    scrollTo(0, scrolled);
  }

  function goTo(place) {
    scrubber.value = place;
    const step = timeline[scrubber.valueAsNumber];
    stepLabel.textContent = scrubber.ariaValueText = `step ${step} of ${timeline.at(-1)}`;
    updates.forEach((update) => update(step));
  }

  function setPlaying(playing) {
    clearInterval(timer);
    play.textContent = playing ? "Pause" : "Play";
    timer = !playing ? null : setInterval(() => {
      goTo(scrubber.valueAsNumber + 1);
      if (scrubber.value === scrubber.max) setPlaying(false);
    }, 1000 / speed.value);
  }

  function seek(place) {
    setPlaying(false);
    goTo(place);
  }

  function changeTrial(by) {
    trial.selectedIndex = (trial.selectedIndex + by + trial.length) % trial.length;
    scrubber.value = 0;
    build();
  }

  play.onclick = () => {
    if (timer === null && scrubber.value === scrubber.max) goTo(0);
    setPlaying(timer === null);
  };
  scrubber.oninput = () => seek(scrubber.valueAsNumber);
  speed.onchange = () => setPlaying(timer !== null);
  trial.onchange = () => changeTrial(0);
  onresize = build;
  const keys = {
    " ": play.onclick,
    ArrowRight: () => seek(scrubber.valueAsNumber + 1),
    ArrowLeft: () => seek(scrubber.valueAsNumber - 1),
    Home: () => seek(0),
    End: () => seek(timeline.length - 1),
    n: () => changeTrial(1),
    p: () => changeTrial(-1),
  };
  onkeydown = (event) => {
    const action = keys[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    const isTheControlsOwn = event.target.tagName === "SELECT" || (event.target === play && event.key === " ");
    if (!action || isTheControlsOwn || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };

  film.scenes.forEach((scene) => add(trial, "option", "", scene.label));
  trial.selectedIndex = film.opening;
  sides.classList.toggle("alone", film.sides.length === 1);
  sides.classList.toggle("drawn", film.size !== null);
  build();
})();
