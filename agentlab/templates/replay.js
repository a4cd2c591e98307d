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

  const { unit, first, phases } = film.time;
  const chosenRows = film.tracks.map(() => 0);
  let timeline = [], updates = [], timer = null, saving = null, builtWidth = 0;

  function add(parent, tag, className = "", text = "") {
    return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
  }

  // To `digits` figures of the largest value in the span.
  function show(value, [low, high], digits = 4) {
    if (value === null) return "–";
    const grain = 10 ** (Math.floor(Math.log10(Math.max(Math.abs(low), Math.abs(high)) || 1)) + 1 - digits);
    return String(Number((Math.round(value / grain) * grain).toPrecision(digits + 1)));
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

  function lines(heading, pen, [width, height], track, [rows, least, greatest], xs) {
    const [low, high] = track.span;
    const yOf = (value) => high > low ? height - INSET - (height - 2 * INSET) * (value - low) / (high - low) : height / 2;
    const spans = rows.map((values, row) => [Math.min(...least?.[row] ?? values), Math.max(...greatest?.[row] ?? values)]);
    const rangeAt = (row, moment) => least?.[row][moment] < greatest?.[row][moment] ? [least[row][moment], greatest[row][moment]] : [];
    const readings = rows.map((values, row) => {
      Object.assign(pen, { strokeStyle: film.colours[row], lineWidth: 1.5, lineCap: "round" }).beginPath();
      values.forEach((value, moment) => {
        if (value === null) return;
        // A value between two gaps is a dot.
        if ((values[moment - 1] ?? null) === null) pen.moveTo(xs[moment] - 1.5, yOf(value));
        pen.lineTo(xs[moment], yOf(value));
        if ((values[moment + 1] ?? null) === null) pen.lineTo(xs[moment] + 1.5, yOf(value));
      });
      xs.forEach((x, moment) => rangeAt(row, moment).forEach((end, index) => pen[index ? "lineTo" : "moveTo"](x, yOf(end))));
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
    const key = add(heading, "span", "key"), menu = add(key, "select"), reading = add(key, "b");
    const marker = add(pen.canvas.parentNode, "div", "row"), place = film.tracks.indexOf(track);
    menu.ariaLabel = `Row of ${track.title}`;
    track.labels.forEach((label) => add(menu, "option", "", label));
    const choose = (row) => {
      chosenRows[place] = Math.max(0, Math.min(count - 1, row));
      goTo(scrubber.valueAsNumber);
    };
    menu.onchange = () => choose(menu.selectedIndex);
    pen.canvas.onclick = pen.canvas.onmousemove = (event) => choose(Math.floor(event.offsetY / height * count));
    return (moment) => {
      const row = menu.selectedIndex = chosenRows[place], level = levels[moment * count + row];
      reading.textContent = `≈ ${show(level > LEVELS ? null : low + level / LEVELS * (high - low), track.span, 2)}`;
      Object.assign(marker.style, { top: `${100 * row / count}%`, height: `${100 / count}%` });
    };
  }

  function plot(block, name, track, series, clip) {
    const heading = add(block, "div"), area = add(block, "div", "plot");
    add(heading, "h3", "", track.title);
    add(heading, "span", "side", name);
    const size = [area.clientWidth, track.lines ? 52 : Math.min(128, Math.max(52, 3 * track.labels.length))];
    area.style.height = `${size[1]}px`;
    const canvas = Object.assign(add(area, "canvas"), { role: "img", ariaLabel: `${track.title} over time` });
    const limits = track.lines ? track.span.map((value) => show(value, track.span, 3)) : [track.labels.length - 1, 0];
    add(area, "span", "limit", limits[0]).style.bottom = 0;
    add(area, "span", "limit", limits[1]).style.top = 0;
    const shareOf = (step) => timeline.at(-1) ? step / timeline.at(-1) : 0.5, xs = clip.steps.map((step) => size[0] * shareOf(step));
    const draw = track.lines ? lines : heatMap, cursor = add(area, "div", "cursor"), pen = penOf(canvas, ...size);
    pen.fillStyle = "#e6e6e6";
    phases.forEach(([, start, stop], index) => {
      if (index % 2) pen.fillRect(size[0] * shareOf(start - 0.5), 0, size[0] * shareOf(stop - start), size[1]);
    });
    const update = draw(heading, pen, size, track, track.lines ? series : bytes(series), xs);
    // A finger that scrolls the page makes no mouse events, and a tap does.
    area.onmousedown = area.onmousemove = (event) => {
      if (event.type === "mousemove" ? event.buttons !== 1 : event.button) return;
      seek(nearest((event.clientX - area.getBoundingClientRect().left) / area.clientWidth * timeline.at(-1)));
    };
    return (moment) => {
      cursor.style.left = `${100 * shareOf(clip.steps[moment])}%`;
      update(moment);
    };
  }

  function nearest(wanted) {
    const gaps = timeline.map((step) => Math.abs(step - wanted));
    return gaps.indexOf(Math.min(...gaps));
  }

  function side(section, name, clip) {
    const stage = add(section, "div", "stage"), status = add(add(stage, "h2", "", name && `${name} `), "span", "status");
    const parts = film.size ? [world(stage, clip)] : [], plots = add(section, "div", "plots");
    film.tracks.forEach((track, index) => {
      const block = add(plots, "div", "track");
      block.style.order = index + 1;
      parts.push(plot(block, name, track, clip.series[index], clip));
    });
    return (step) => {
      const moment = clip.steps.findLastIndex((each) => each <= step), now = clip.steps[moment];
      const within = phases.filter(([, start, stop]) => start <= now && now < stop).map(([phase]) => phase);
      const ended = clip.ended && moment === clip.steps.length - 1 ? ["ended"] : [];
      status.textContent = [`${unit} ${first + now}`, ...within, ...ended].join(", ");
      parts.forEach((update) => update(moment));
    };
  }

  function build(step) {
    const { clips } = film.scenes[trial.selectedIndex], scrolled = scrollY;
    timeline = [...new Set(clips.flatMap((clip) => clip.steps))].sort((one, other) => one - other);
    scrubber.max = timeline.length - 1;
    play.disabled = timeline.length === 1;
    sides.replaceChildren();
    updates = clips.map(() => add(sides, "section")).map((section, index) => side(section, film.sides[index], clips[index]));
    builtWidth = innerWidth;
    goTo(nearest(step));
    scrollTo(0, scrolled);
  }

  function goTo(place) {
    scrubber.value = place;
    const step = timeline[scrubber.valueAsNumber];
    stepLabel.textContent = scrubber.ariaValueText = `${unit} ${first + step} of ${first + timeline.at(-1)}`;
    updates.forEach((update) => update(step));
    clearTimeout(saving);
    saving = setTimeout(save, 300); // browsers refuse more than a few changes of the address in a second
  }

  // The address holds the trial and the step, for Back, for a reload and for a link.
  function save() {
    history.replaceState(null, "", `#${trial.selectedIndex}-${timeline[scrubber.valueAsNumber]}`);
  }

  function restore() {
    const [, scene, step] = location.hash.match(/^#(\d+)-(\d+)$/) ?? [null, film.opening, film.time.opening];
    trial.selectedIndex = Math.min(scene, trial.length - 1);
    build(Number(step));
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
    build(film.time.opening);
  }

  play.onclick = () => {
    if (timer === null && scrubber.value === scrubber.max) goTo(0);
    setPlaying(timer === null);
  };
  scrubber.oninput = () => seek(scrubber.valueAsNumber);
  speed.onchange = () => setPlaying(timer !== null);
  trial.onchange = () => changeTrial(0);
  onresize = () => innerWidth !== builtWidth && build(timeline[scrubber.valueAsNumber]);
  onhashchange = restore;
  onbeforeunload = save;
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
    // A menu keeps Up, Down and Enter.
    const isTheControlsOwn = event.target === play && event.key === " ";
    if (!action || isTheControlsOwn || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };

  film.scenes.forEach((scene) => add(trial, "option", "", scene.label));
  sides.classList.toggle("alone", film.sides.length === 1);
  sides.classList.toggle("drawn", film.size !== null);
  restore();
})();
