"""Figures that the IMD and YCB-M papers publish, from real captures and their own methods."""

# IMD, table I: mean IoU and recall at 0.5.
IMD_MASKS = (
    ("XMem", "DAVIS 2017", 0.863, 1.000),
    ("SAM2", "DAVIS 2017", 0.893, 1.000),
    ("XMem", "IMD", 0.746, 0.922),
    ("SAM2", "IMD", 0.770, 0.980),
)
# IMD, table II: TE in mm and RE in degrees, without the sequences that BundleSDF lost.
IMD_POSES = {
    "tracking": (
        ("BundleTrack", "YCB-Video", 2.26, 4.48),
        ("BundleSDF", "YCB-Video", 5.64, 8.09),
        ("BundleTrack", "IMD, top-down", 6.61, 8.12),
        ("BundleSDF", "IMD, top-down", 8.82, 13.08),
        ("BundleTrack", "IMD, 45°", 32.23, 49.17),
        ("BundleSDF", "IMD, 45°", 32.95, 58.27),
    ),
    "one-shot": (
        ("BundleTrack", "YCB-Video", 119.55, 52.39),
        ("BundleSDF", "YCB-Video", 6.80, 17.61),
        ("BundleTrack", "IMD, top-down", 95.09, 7.00),
        ("BundleSDF", "IMD, top-down", 10.46, 17.98),
        ("BundleTrack", "IMD, 45°", 65.60, 54.48),
        ("BundleSDF", "IMD, 45°", 42.44, 72.21),
    ),
}
# YCB-M, section IV: the area under DOPE's ADD curve in 10⁻³ m, which equals per cent of the most.
YCBM_AREAS = {
    "xtion": 56.69,
    "r200": 54.12,
    "astra": 53.02,
    "kinect2": 47.02,
    "ensenso, halved to 640×512": 34.05,
    "ensenso": 10.17,
}
