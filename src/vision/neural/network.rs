//! An ONNX network, compiled by tract for one size of square colour image.

use std::sync::Arc;

use anyhow::Result;
use tract_onnx::pb::ModelProto;
use tract_onnx::prelude::*;

use super::{dequantize, prelu};

pub fn parse(mut file: &[u8]) -> Result<ModelProto> {
    let mut model = tract_onnx::onnx().proto_model_for_read(&mut file)?;
    model.graph.as_mut().map(dequantize::fold).transpose()?;
    // Only the folded nodes needed a later version than tract knows.
    model
        .opset_import
        .iter_mut()
        .for_each(|operators| operators.version = operators.version.min(18));
    Ok(model)
}

pub struct Network {
    side: usize,
    plan: Arc<TypedRunnableModel>,
}

impl Network {
    pub fn compile(model: &ModelProto, side: usize) -> Result<Self> {
        // YuNet's file names one size, and its layers work at any.
        let mut onnx = tract_onnx::onnx()
            .with_ignore_value_info(true)
            .with_ignore_output_shapes(true);
        onnx.op_register.insert("PRelu", prelu::build);
        let model = onnx
            .model_for_proto_model(model)?
            .with_input_fact(0, f32::fact([1, 3, side, side]).into())?;
        Ok(Self {
            side,
            plan: model.into_optimized()?.into_runnable()?,
        })
    }

    /// Each output, flattened. `pixel` gives the three channels at a column and row.
    pub fn run(&self, pixel: impl Fn(usize, usize) -> [f32; 3]) -> Vec<Vec<f32>> {
        let (side, mut planes) = (self.side, vec![0.0; 3 * self.side * self.side]);
        for (x, y) in (0..side).flat_map(|y| (0..side).map(move |x| (x, y))) {
            for (channel, value) in pixel(x, y).into_iter().enumerate() {
                planes[(channel * side + y) * side + x] = value;
            }
        }
        let outputs = || -> Result<_> {
            let outputs = self.plan.run(tvec![
                Tensor::from_shape(&[1, 3, side, side], &planes)?.into()
            ])?;
            outputs
                .iter()
                .map(|output| Ok(output.try_as_plain_ram()?.as_slice::<f32>()?.to_vec()))
                .collect()
        };
        outputs().expect("the plan was compiled for this input")
    }
}
