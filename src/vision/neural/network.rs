//! Any ONNX network, compiled by tract for one size of square colour image.

use std::sync::Arc;

use anyhow::{Result, bail};
use tract_onnx::pb::ModelProto;
use tract_onnx::prelude::*;
use tract_onnx::tract_core::ops::Op;
use tract_onnx::tract_core::ops::unimpl::UnimplementedOp;

use super::{dequantize, prelu};

/// The latest version of the ONNX operators that tract knows.
const LATEST_OPSET: i64 = 18;
const CHANNELS: usize = 3;

pub fn parse(mut file: &[u8]) -> Result<ModelProto> {
    let mut model = tract_onnx::onnx().proto_model_for_read(&mut file)?;
    if let Some(graph) = &mut model.graph {
        dequantize::fold(graph)?;
    }
    // Only the folded nodes needed a later version.
    for opset in &mut model.opset_import {
        opset.version = opset.version.min(LATEST_OPSET);
    }
    Ok(model)
}

pub struct Network {
    side: usize,
    plan: Arc<TypedRunnableModel>,
}

impl Network {
    pub fn compile(model: &ModelProto, side: usize) -> Result<Self> {
        // A file may name one size, though its layers work at any.
        let mut onnx = tract_onnx::onnx()
            .with_ignore_value_info(true)
            .with_ignore_output_shapes(true);
        onnx.op_register.insert("PRelu", prelu::build);
        let model = onnx.model_for_proto_model(model)?;
        if let Some(unknown) = model
            .nodes()
            .iter()
            .find_map(|node| node.op_as::<UnimplementedOp>())
        {
            bail!("it has an operator that cannot be run: {}", unknown.name());
        }
        let model = model.with_input_fact(0, f32::fact(input_shape(side)).into())?;
        let plan = model.into_optimized()?.into_runnable()?;
        Ok(Self { side, plan })
    }

    /// Each output, flattened. `pixels` are the image's rows.
    pub fn run(&self, pixels: &[[f32; CHANNELS]]) -> Result<Vec<Vec<f32>>> {
        let side = self.side;
        let plane = |channel: usize| pixels.iter().map(move |pixel| pixel[channel]);
        let planes = Vec::from_iter((0..CHANNELS).flat_map(plane));
        let input = Tensor::from_shape(&input_shape(side), &planes)?;
        let mut outputs = Vec::new();
        for output in self.plan.run(tvec![input.into()])? {
            outputs.push(output.try_as_plain_ram()?.as_slice::<f32>()?.to_vec());
        }
        Ok(outputs)
    }
}

/// A batch of one image, channel by channel.
fn input_shape(side: usize) -> [usize; 4] {
    [1, CHANNELS, side, side]
}
