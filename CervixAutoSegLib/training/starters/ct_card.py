"""What starter-ct is."""

from dataclasses import asdict

from CervixAutoSegLib.contouring.suitability import NO_PELVIS
from CervixAutoSegLib.imaging import nomenclature as names
from CervixAutoSegLib.models.card import Card, Landmark, ModelTarget, NetworkSpec, vbnet_widths
from CervixAutoSegLib.synthesis.tissue import BOWEL, UTERUS, Tissue

_TARGETS = (
    # The two chains need not meet, so Ma's 5 mL rule applies and not the largest part alone.
    ModelTarget(**asdict(names.NODAL_CTV), smallest_part_ml=5, flat_ends=True),
    *(ModelTarget(**asdict(organ), largest_only=True) for organ in names.ORGANS),
)
# Learnt alongside the targets: they teach the anatomy that the rules measure from, and prove it is there.
ANATOMY = {
    "aorta": (Tissue.AORTA,),
    "hip bones": (Tissue.HIP,),
    "spine": (Tissue.SPINE,),
    "iliopsoas": (Tissue.ILIOPSOAS,),
    "iliac arteries": (Tissue.ILIAC_ARTERY,),
    "iliac veins": (Tissue.ILIAC_VEIN,),
    "bowel": BOWEL,
    "uterus": UTERUS,
}
OUTPUTS = (*(target.name for target in _TARGETS), *ANATOMY)

CARD = Card(
    name="starter-ct",
    recipe="vbnet",
    modality="CT",
    standing=(
        "Starter model, trained on rule-made labels and never scored against physicians' cervical targets."
    ),
    targets=_TARGETS,
    networks=(
        NetworkSpec("coarse", "vbnet", vbnet_widths(), (5, 5, 5), OUTPUTS),
        NetworkSpec("fine", "vbnet", vbnet_widths(), (2, 2, 2), OUTPUTS),
    ),
    # Steeper than Ma's over soft tissue, to tell urine from the uterus; wider, to show the hip joint.
    window=((-1000, -2.5), (-150, -1.3), (-40, -0.7), (100, 0.7), (350, 1.6), (1200, 2.8)),
    not_contoured=names.NODAL_CTV_IS_PARTIAL,
    landmarks=(
        Landmark("coarse", ("hip bones",), 60, NO_PELVIS),
        # A skull can pass for hip bones and a brain for a bladder, but nothing in a head for these.
        Landmark("coarse", ("iliopsoas",), 30, NO_PELVIS),
        Landmark("coarse", ("iliac arteries", "iliac veins"), 5, NO_PELVIS),
        Landmark(
            "fine",
            (names.LEFT_FEMORAL_HEAD.name, names.RIGHT_FEMORAL_HEAD.name),
            3,
            "The scan does not reach down to the tops of the femoral heads, so nothing was contoured.",
            beyond="bottom",
        ),
        Landmark(
            "fine",
            ("aorta",),
            0.5,
            "The scan does not reach up to the aortic bifurcation, so nothing was contoured.",
            beyond="top",
        ),
    ),
    training_ranges={"slice_mm": (0.5, 5.5), "pixel_mm": (0.3, 2.5)},
    training={
        "labels": "Guideline rules drew the nodal CTV from anatomy labels, some of them model-labelled.",
        "credits": (
            "TotalSegmentator data set, Wasserthal et al., CC BY 4.0",
            "Pelvic Reference Data, Yorke et al. 2019, The Cancer Imaging Archive, CC BY 3.0",
            "Bone and muscle labels for those scans, yuta-hi/pelvic-annonation, MIT",
        ),
    },
)
