# Each number says where it comes from. "Recalled" means from memory and unverified. "Fitted" means
# set so that simulated frames resemble three real D405 frames (github.com/SoyaOda/D405).
name: d405
description: Intel RealSense D405, short-range passive stereo with colour from the left eye
technology: passive_stereo

# The rectified depth stream in one unit's factory calibration (github.com/sencangWei/D405-MAXIMU).
intrinsics: {width: 1280, height: 720, fx: 647.52, fy: 647.52, cx: 638.53, cy: 369.77}
# The imager's own size; recalled. It gives the 640×480 mode its usual focal length of about 390 px.
imager_size: [1280, 800]
depth_unit: 0.0001 # m; librealsense's default preset
rated_range: [0.07, 0.5] # m; the maker's figure, which is not a cut-off
frame_rate: 30 # a second; recalled as its most at this size

imager: # OV9782, one for each eye
  blur_px: 0.6 # standard deviation of the lens's blur; fitted by eye
  vignetting: 0.25 # share of light lost in the corners, after shading correction; estimated
  sensitivity: 3.9 # green electrons per ms per cd/m²; estimated for 3 µm pixels at a recalled f/2
  channel_response: [0.6, 1.0, 0.65] # red, green and blue under daylight; typical, recalled
  full_well: 10000 # electrons; derived from libcamera's noise figure for the related OV9281
  read_noise: 5.0 # electrons; recalled as 3 to 8
  gain_pattern: 0.005 # fixed spread of the pixels' gains; recalled as up to 1%, fitted
  dark_pattern: 1.5 # electrons; fixed spread of the pixels' offsets; estimated
  bits: 10 # recalled

exposure:
  target: 0.2 # metered level, as a share of white; fitted to the real frames' mean grey
  min_ms: 0.02 # recalled
  max_ms: 32.0 # librealsense's default preset; just under one frame at 30 a second
  max_gain: 15.5 # recalled

colour:
  gamma: 2.22 # with `toe`, the BT.709 curve, whose noise in the shadows is like the real frames'
  toe: 0.099
  denoising: 0.65 # share of the finest detail removed where it is as weak as noise; fitted
  sharpening: 0.4 # share added where it is stronger; fitted by eye

stereo:
  baseline: 0.018079 # m; the same factory calibration
  disparities: 128 # Intel's paper on sub-pixel linearity
  subpixel_steps: 32 # the same paper
  # Focal length in px, and the nearest z in m that Intel gives (quoted on DigiKey's forum), for
  # widths of 1280, 848, 640, 480 and 424. The search alone would end 7 to 10 mm nearer in each.
  published_nearest: [[647.52, 0.1], [429, 0.07], [323.8, 0.055], [242.8, 0.045], [214.5, 0.04]]
  # The rest are fitted: the chip's own settings are in units that are not published.
  step_penalty: 6 # for a change of one disparity between neighbours; a random match costs 49
  jump_penalty: 34 # for a larger change; the same ratio as the default preset's 60 and 342
  uniqueness: 42 # least lead of the best match over the second peak
  left_right_px: 1 # most that the two eyes' whole disparities may differ
  min_correlation: 0.4 # least agreement between the eyes over the window
  window_px: [21, 15] # width and height of the sub-pixel fit; from the real noise's correlation
