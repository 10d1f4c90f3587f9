//! PRelu in one pass, in place. tract makes three passes of it, which can take a third of the time.

use multiversion::multiversion;
use tract_onnx::model::ParsingContext;
use tract_onnx::pb::NodeProto;
use tract_onnx::tract_hir::internal::*;

/// What tract calls for each PRelu node that it parses.
pub fn build(
    _: &ParsingContext,
    _: &NodeProto,
) -> TractResult<(Box<dyn InferenceOp>, Vec<String>)> {
    Ok((expand(PRelu), Vec::new()))
}

/// Takes one image, channel by channel, and a slope for each channel.
#[derive(Clone, Debug, Hash, PartialEq, Eq)]
struct PRelu;

impl Expansion for PRelu {
    fn name(&self) -> StaticName {
        "PRelu".into()
    }

    fn rules<'r, 'p: 'r, 's: 'r>(
        &'s self,
        solver: &mut Solver<'r>,
        inputs: &'p [TensorProxy],
        outputs: &'p [TensorProxy],
    ) -> InferenceResult {
        solver.equals(&inputs[0].datum_type, &outputs[0].datum_type)?;
        solver.equals(&inputs[0].shape, &outputs[0].shape)
    }

    fn wire(
        &self,
        name: &str,
        model: &mut TypedModel,
        inputs: &[OutletId],
    ) -> TractResult<TVec<OutletId>> {
        model.wire_node(name, Self, inputs)
    }
}

impl Op for PRelu {
    fn name(&self) -> StaticName {
        Expansion::name(self)
    }

    op_as_typed_op!();
}

impl TypedOp for PRelu {
    fn output_facts(&self, inputs: &[&TypedFact]) -> TractResult<TVec<TypedFact>> {
        Ok(tvec![inputs[0].without_value()])
    }

    as_op!();
}

impl EvalOp for PRelu {
    op_out_of_plan!();

    fn eval(&self, _: &EvalContext, inputs: TVec<TValue>) -> TractResult<TVec<TValue>> {
        let (image, slopes) = args_2!(inputs);
        let mut image = image.into_tensor();
        rectify(
            image.try_as_plain_ram_mut()?.as_slice_mut()?,
            slopes.try_as_plain_ram()?.as_slice()?,
        );
        Ok(tvec![image.into()])
    }
}

/// Multiplies the negative values of each channel by its slope.
#[multiversion(targets("x86_64+avx2"))]
fn rectify(image: &mut [f32], slopes: &[f32]) {
    let channel_length = image.len() / slopes.len();
    for (channel, &slope) in image.chunks_mut(channel_length).zip(slopes) {
        for value in channel {
            *value = value.max(0.0) + slope * value.min(0.0);
        }
    }
}
