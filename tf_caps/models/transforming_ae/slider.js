// Runs the generators of a transforming auto-encoder on the poses and weights that slider.py
// put in the page. Arrays are flat, with the axes and the convention of the Python code.
(() => {
  "use strict";
  const panel = document.getElementById("slider-panel");
  const model = JSON.parse(panel.querySelector("script").textContent);
  const [height, width, channels] = model.shape;
  const size = height * width * channels;
  const arrays = Object.fromEntries(
    Object.entries(model.arrays).map(([name, packed]) => [name, unpack(packed)]),
  );
  const sigmoid = (value) => 1 / (1 + Math.exp(-value));
  const activation = model.centered ? Math.tanh : sigmoid;
  const row = (array, index, length) => array.subarray(index * length, (index + 1) * length);
  const view = (name) => panel.querySelector(`[data-view=${name}]`);
  let chosen = 0;

  function unpack({ unit, base64 }) {
    const text = atob(base64);
    const values = new Float32Array(text.length / 2);
    for (let i = 0; i < values.length; i++) {
      const bits = text.charCodeAt(2 * i) | (text.charCodeAt(2 * i + 1) << 8);
      values[i] = unit * ((bits << 16) >> 16);
    }
    return values;
  }

  function readSliders() {
    const motion = { dx: 0, dy: 0, angle: 0 };
    for (const input of panel.querySelectorAll("input")) {
      motion[input.name] = input.valueAsNumber;
      input.nextElementSibling.value = Number(input.valueAsNumber.toFixed(2));
    }
    const radians = (motion.angle * Math.PI) / 180;
    return { ...motion, cos: Math.cos(radians), sin: Math.sin(radians) };
  }

  function movePoint({ cos, sin, dx, dy }, x, y, weight = 1) {
    return [cos * x + sin * y + dx * weight, cos * y - sin * x + dy * weight];
  }

  function movedPose(motion, index) {
    const pose = row(arrays.poses, index, model.poseSize);
    if (model.poseSize === 9) {
      const columns = [0, 1, 2].map((j) => movePoint(motion, pose[j], pose[3 + j], pose[6 + j]));
      return [...columns.map(([x]) => x), ...columns.map(([, y]) => y), ...pose.slice(6)];
    }
    const [centerX, centerY] = arrays.centers ? row(arrays.centers, index, 2) : [0, 0];
    const [x, y] = movePoint(motion, pose[0] - centerX, pose[1] - centerY);
    return [x + centerX, y + centerY];
  }

  function capsuleImage(capsule, pose, presence) {
    const image = row(arrays.imageBias, capsule, size).map((value) => presence * value);
    for (let unit = 0; unit < model.units; unit++) {
      let sum = arrays.generationBias[capsule * model.units + unit];
      pose.forEach((value, i) => {
        sum += value * arrays.generationKernel[(capsule * pose.length + i) * model.units + unit];
      });
      const amount = presence * activation(sum);
      const weights = row(arrays.imageKernel, capsule * model.units + unit, size);
      for (let i = 0; i < size; i++) image[i] += amount * weights[i];
    }
    return image;
  }

  function transformed(image, { cos, sin, dx, dy }) {
    const pixel = (x, y, channel) => {
      if (model.wraps) [x, y] = [((x % width) + width) % width, ((y % height) + height) % height];
      const inside = x >= 0 && x < width && y >= 0 && y < height;
      return inside ? image[(y * width + x) * channels + channel] : 0;
    };
    const [middleX, middleY] = [(width - 1) / 2, (height - 1) / 2];
    return image.map((_, i) => {
      const place = Math.floor(i / channels);
      const u = (place % width) - middleX - dx;
      const v = Math.floor(place / width) - middleY - dy;
      const [x, y] = [middleX + cos * u - sin * v, middleY + sin * u + cos * v];
      const [left, top] = [Math.floor(x), Math.floor(y)];
      const along = (line) =>
        (left + 1 - x) * pixel(left, line, i % channels) +
        (x - left) * pixel(left + 1, line, i % channels);
      return (top + 1 - y) * along(top) + (y - top) * along(top + 1);
    });
  }

  function paint(canvas, image, signed = false) {
    Object.assign(canvas, { width, height });
    const picture = new ImageData(width, height);
    picture.data.fill(255);
    for (let place = 0; place < width * height; place++) {
      for (let color = 0; color < 3; color++) {
        const value = image[place * channels + (color % channels)];
        let level = 255 * (signed ? 0.5 + value / (2 * model.colorLimit) : value);
        if (signed && channels === 1) {
          level = arrays.colors[3 * Math.round(Math.min(Math.max(level, 0), 255)) + color];
        }
        picture.data[4 * place + color] = level;
      }
    }
    canvas.getContext("2d").putImageData(picture, 0, 0);
  }

  function paintPoses(poses, presences) {
    const zoom = Math.ceil(300 / width);
    const canvas = Object.assign(view("poses"), { width: zoom * width, height: zoom * height });
    const pen = canvas.getContext("2d");
    pen.imageSmoothingEnabled = false;
    pen.drawImage(view("output"), 0, 0, canvas.width, canvas.height);
    poses.forEach((pose, capsule) => {
      const [x, y] = pose.length === 9 ? [pose[2] / pose[8], pose[5] / pose[8]] : pose;
      pen.fillStyle = `hsl(${capsule * 0.618 * 360}, 100%, 55%)`;
      pen.beginPath();
      const radius = 2.5 + 5 * presences[capsule];
      pen.arc(zoom * (x + width / 2), zoom * (y + height / 2), radius, 0, 2 * Math.PI);
      pen.fill();
    });
  }

  function draw() {
    const motion = readSliders();
    const sum = new Float32Array(size);
    const [poses, presences] = [[], []];
    panel.querySelectorAll(".capsules figure").forEach((figure, capsule) => {
      const index = capsule * model.count + chosen;
      poses.push(movedPose(motion, index));
      presences.push(arrays.presence[index]);
      const image = capsuleImage(capsule, poses[capsule], presences[capsule]);
      for (let i = 0; i < size; i++) sum[i] += image[i];
      paint(figure.firstChild, image, true);
      figure.lastChild.textContent = `${capsule}: ${presences[capsule].toFixed(2)}`;
    });
    const input = row(arrays.images, chosen, size);
    const [target, output] = [transformed(input, motion), sum.map(sigmoid)];
    paint(view("input"), input);
    paint(view("target"), target);
    paint(view("output"), output);
    paintPoses(poses, presences);
    const error = output.reduce((total, value, i) => total + (value - target[i]) ** 2, 0);
    panel.querySelector(".error").value = error.toFixed(2);
    panel.querySelectorAll("button").forEach((button, number) => {
      button.setAttribute("aria-pressed", number === chosen);
    });
  }

  const add = (parent, tag) => parent.appendChild(document.createElement(tag));
  for (let number = 0; number < model.count; number++) {
    const button = add(panel.querySelector(".choices"), "button");
    button.setAttribute("aria-label", `Image ${number + 1}`);
    paint(add(button, "canvas"), row(arrays.images, number, size));
    button.addEventListener("click", () => {
      chosen = number;
      draw();
    });
  }
  for (let capsule = 0; capsule < model.capsules; capsule++) {
    const figure = add(panel.querySelector(".capsules"), "figure");
    add(figure, "canvas");
    add(figure, "figcaption");
  }
  panel.addEventListener("input", draw);
  draw();
})();
