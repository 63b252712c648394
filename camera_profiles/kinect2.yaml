# Each number says where it comes from. "Recalled" means from memory and unverified. "Fitted" means
# set so that a simulated wall has the noise that Fankhauser and others published in 2015.
name: kinect2
description: Microsoft Kinect for Windows v2, three-frequency time of flight with a colour camera
technology: time_of_flight

# The colour stream of the YCB-M dataset, at half the sensor's size.
intrinsics: {width: 960, height: 540, fx: 537.764, fy: 533.3196, cx: 481.5971, cy: 273.2865}
depth_unit: 0.001 # m; recalled
rated_range: [0.5, 4.5] # m; the maker's figure
frame_rate: 30 # a second; the YCB-M paper

imager: # all estimated, for 3.1 µm pixels binned 2×2
  blur_px: 0.45
  vignetting: 0.2
  sensitivity: 12.0 # green electrons per ms per cd/m²
  channel_response: [0.6, 1.0, 0.65]
  full_well: 36000 # electrons
  read_noise: 9.0 # electrons
  gain_pattern: 0.003
  dark_pattern: 2.0 # electrons
  bits: 10

exposure: # all estimated
  target: 0.2
  min_ms: 0.05
  max_ms: 33.0 # one frame at 30 a second
  max_gain: 8.0

colour: # all estimated
  gamma: 2.22 # with `toe`, the BT.709 curve
  toe: 0.099
  denoising: 0.6
  sharpening: 0.3

time_of_flight:
  # One unit's calibration, in github.com/code-iai/iai_kinect2. The offset's sign is recalled.
  intrinsics: {width: 512, height: 424, fx: 366.95, fy: 364.79, cx: 242.99, cy: 207.70}
  offset: [-0.05205, 0, 0] # m
  continuous_wave:
    frequencies_mhz: [80, 16, 120] # libfreenect2, the open decoder
    phase_steps: 3 # libfreenect2
    contrast: 0.68 # recalled
    harmonics: [0.03, 0.08, 0.01, 0.02] # estimated, for a rounded and slightly uneven square wave
  calibration: 0.7 # estimated, to leave the recalled wiggling of a few millimetres
  emitter:
    wavelength_nm: 860 # recalled
    position: [-0.04, 0, 0] # m; estimated
    falloff: 1.0 # estimated
  imager:
    sensitivity: 72000 # electrons per ms; fitted at 2 and 3 m
    ambient_sensitivity: 2.0 # electrons per ms per lux; estimated
    blur_px: 0.5 # estimated
    vignetting: 0.5 # estimated
    speckle: 0.0145 # noise in proportion to the signal, which sets the floor; fitted at 1 m
    full_well: 190000 # electrons; estimated, so that a white wall saturates just inside 0.5 m
    read_noise: 80.0 # electrons; fitted at 2 and 3 m
    gain_pattern: 0.01 # estimated
    bits: 13 # estimated, so that amplitudes are of the size that libfreenect2's thresholds expect
  shutter: {min_ms: 1.0, max_ms: 1.0} # fixed; recalled. The length is nominal
  lateral_noise_px: 0.35 # fitted on a wall at 75°
  # The rest are libfreenect2's defaults.
  smoothing: {sharpness: 7.21, max_difference: 2.5} # the first is its 5, times 1.4427
  confidence:
    min_amplitude: 3
    min_total_amplitude: 10
    max_phase_mismatch: [[305, 0.611], [500, 0.470], [872, 0.349]] # points on its power law
  edge_filter: {nearer: 0.05, farther: 0.03, either: 0.1, contrast: 0.05}
  cut_off: [0.5, 4.5] # m
