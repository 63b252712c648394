"""SAM 2's video predictor, through transformers. Importing this needs the `sam2` extra."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import torch
from torch.nn.functional import interpolate
from transformers import AutoConfig, Sam2VideoInferenceSession, Sam2VideoModel
from transformers.image_utils import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from simgen.errors import SimgenError


class Segmenter:
    """Images are prepared here, since transformers' own processor also needs torchvision."""

    def __init__(self, name: str) -> None:
        """`name` is a model on the Hugging Face hub, or its folder."""
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._model = _load(name).to(self._device).eval()

    def segment(
        self, images: Iterable[np.ndarray], prompts: Mapping[int, np.ndarray]
    ) -> Iterator[dict[int, np.ndarray]]:
        """For each (H, W, 3) uint8 RGB image, an (H, W) bool mask by the keys of `prompts`.

        `prompts` are the masks of the first image. No pixel goes to two objects.
        """
        session = Sam2VideoInferenceSession(
            inference_device=self._device, inference_state_device=self._device, dtype=torch.float32
        )
        for key, mask in prompts.items():
            prompt = (self._resized(mask[..., None]) >= 0.5).float()
            session.add_mask_inputs(session.obj_id_to_idx(key), 0, prompt)
        session.obj_with_new_inputs = list(prompts)
        for index, image in enumerate(images):
            normalised = (image / 255 - IMAGENET_DEFAULT_MEAN) / IMAGENET_DEFAULT_STD
            output = self._model(session, frame_idx=index, frame=self._resized(normalised))
            self._forget(session, index)
            logits = interpolate(output.pred_masks, image.shape[:2], mode="bilinear")[:, 0]
            highest, winner = logits.max(dim=0)
            owner = torch.where(highest > 0, winner, -1).cpu().numpy()
            yield {key: owner == place for place, key in enumerate(output.object_ids)}

    def _resized(self, image: np.ndarray) -> torch.Tensor:
        """(1, C, S, S) of (H, W, C), at the model's size."""
        tensor = torch.from_numpy(image.astype(np.float32)).permute(2, 0, 1)[None]
        size = self._model.config.image_size
        return interpolate(tensor, (size, size), mode="bilinear", antialias=True)

    def _forget(self, session: Sam2VideoInferenceSession, index: int) -> None:
        """A session keeps every frame and output, though the model reads only the latest few."""
        config = self._model.config
        session.processed_frames.pop(index - 1, None)
        for outputs in session.output_dict_per_obj.values():
            later = outputs["non_cond_frame_outputs"]
            later.get(index, {}).pop("high_res_masks", None)
            later.pop(index - max(config.num_maskmem, config.max_object_pointers_in_encoder), None)


def _load(name: str) -> Sam2VideoModel:
    advice = "Give --model the name of a SAM 2 model on the Hugging Face hub, or its folder."
    try:
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        if config.model_type != "sam2_video":
            raise SimgenError(f"{name} is a {config.model_type} model. {advice}")
        model, loaded = Sam2VideoModel.from_pretrained(
            name, use_safetensors=True, dtype=torch.float32, output_loading_info=True
        )
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0].rstrip(".")
        raise SimgenError(f"could not load the model {name}: {cause}. {advice}") from None
    if loaded["missing_keys"]:
        raise SimgenError(f"{name} lacks some of the video predictor's weights. {advice}")
    return model
