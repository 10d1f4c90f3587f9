//! From an ONNX graph to fused layers. It knows only the operators of YuNet and SFace, as they use
//! them.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use ndarray::{Array2, Array3};
use tract_onnx::pb::{ModelProto, NodeProto, TensorProto};

use super::convolution::{Affine, Convolution, KERNEL_SIDE, Reach};
use super::layer::{Layer, Step};

const COLOURS: usize = 3;

/// The steps, and the maps that are the network's outputs.
pub fn import(model: &ModelProto) -> Result<(Vec<Step>, Vec<usize>)> {
    let graph = model.graph.as_ref().context("it has no graph")?;
    let constants = graph.initializer.iter();
    let mut importer = Importer {
        constants: constants.map(|tensor| (&*tensor.name, tensor)).collect(),
        maps: HashMap::from([(&*graph.input[0].name, 0)]),
        channels: vec![COLOURS],
        steps: Vec::new(),
        open: None,
    };
    for node in &graph.node {
        importer.read(node)?;
    }
    importer.close();
    let outputs = graph.output.iter();
    let outputs = outputs.map(|output| importer.maps[&*output.name]).collect();
    Ok((importer.steps, outputs))
}

struct Importer<'a> {
    constants: HashMap<&'a str, &'a TensorProto>,
    /// The map that holds each named value.
    maps: HashMap<&'a str, usize>,
    /// Of each map, without those that fill up a block.
    channels: Vec<usize>,
    steps: Vec<Step>,
    /// The latest convolution and its input, while the nodes after it can be folded into it.
    open: Option<(Convolution, usize)>,
}

impl<'a> Importer<'a> {
    fn read(&mut self, node: &'a NodeProto) -> Result<()> {
        let Some(name) = node.input.first() else {
            return Ok(());
        };
        if let Some(&reshaped) = self.constants.get(&**name) {
            self.constants.insert(&node.output[0], reshaped);
            return Ok(());
        }
        let input = self.maps[&**name];
        let channels = self.channels[input];
        let output = match &*node.op_type {
            "Conv" => self.open(self.convolution(node, channels)?, input),
            "Gemm" => {
                let pixel = self.push(Layer::Flatten, &[input]);
                self.open(self.weighted(node, Reach::Pointwise, channels)?, pixel)
            }
            "BatchNormalization" => self.transform(self.normalisation(node)?, input),
            "Sub" => self.transform(uniform(1.0, -self.floats(node, 1)[0]), input),
            "Mul" => self.transform(uniform(self.floats(node, 1)[0], 0.0), input),
            "Relu" => self.rectify(vec![0.0; channels], input)?,
            "PRelu" => self.rectify(self.floats(node, 1), input)?,
            "MaxPool" => self.push(Layer::MaxPool, &[input]),
            "Resize" => self.push(Layer::Upsample, &[input]),
            "Add" => self.push(Layer::Add, &[input, self.maps[&*node.input[1]]]),
            "Sigmoid" => self.push(Layer::Sigmoid, &[input]),
            // It puts the channels last, where they already are.
            "Transpose" => self.push(Layer::Keep { channels }, &[input]),
            "Reshape" | "Flatten" | "Dropout" => input,
            other => bail!("it has an operator that cannot be fused: {other}"),
        };
        self.maps.insert(&node.output[0], output);
        Ok(())
    }

    fn new_map(&mut self, channels: usize) -> usize {
        self.channels.push(channels);
        self.channels.len() - 1
    }

    fn push(&mut self, layer: Layer, inputs: &[usize]) -> usize {
        self.close();
        self.steps.push(Step {
            layer,
            inputs: inputs.into(),
        });
        self.new_map(self.channels[inputs[0]])
    }

    fn open(&mut self, convolution: Convolution, input: usize) -> usize {
        self.close();
        let output = self.new_map(convolution.outputs());
        self.open = Some((convolution, input));
        output
    }

    fn close(&mut self) {
        if let Some((convolution, input)) = self.open.take() {
            self.steps.push(Step {
                layer: convolution.into(),
                inputs: vec![input],
            });
        }
    }

    /// The open convolution, if it makes this map and has no rectifier yet.
    fn linear_maker(&mut self, map: usize) -> Option<&mut Convolution> {
        let is_latest = map + 1 == self.channels.len();
        let (convolution, _) = self.open.as_mut()?;
        (is_latest && convolution.is_linear()).then_some(convolution)
    }

    fn transform(&mut self, affine: Affine, input: usize) -> usize {
        let Some(convolution) = self.linear_maker(input) else {
            return self.push(Layer::Affine(affine), &[input]);
        };
        convolution.absorb(&affine);
        input
    }

    fn rectify(&mut self, slopes: Vec<f32>, input: usize) -> Result<usize> {
        let convolution = self.linear_maker(input);
        convolution
            .context("a rectifier follows no convolution")?
            .slopes = slopes;
        Ok(input)
    }

    fn convolution(&self, node: &NodeProto, channels: usize) -> Result<Convolution> {
        let side = node.get_attr_vec::<usize>("kernel_shape")?[0];
        let stride = node.get_attr_vec::<usize>("strides")?[0];
        let groups = node.get_attr::<usize>("group")?;
        match side {
            1 => self.weighted(node, Reach::Pointwise, channels),
            KERNEL_SIDE if groups == channels => {
                self.weighted(node, Reach::Depthwise { stride }, 1)
            }
            KERNEL_SIDE if channels == COLOURS => {
                self.weighted(node, Reach::Full { stride }, COLOURS)
            }
            _ => bail!("{} is a convolution that cannot be fused", node.name),
        }
    }

    /// Each output of the node reads so many `channels`.
    fn weighted(&self, node: &NodeProto, reach: Reach, channels: usize) -> Result<Convolution> {
        let outputs = self.constants[&*node.input[1]].dims[0] as usize;
        let weights = self.floats(node, 1);
        let pixels = weights.len() / outputs / channels;
        let channels_first = Array3::from_shape_vec((outputs, channels, pixels), weights)?;
        let channels_last = channels_first.permuted_axes([0, 2, 1]);
        let weights: Array2<f32> = channels_last
            .to_shape((outputs, pixels * channels))?
            .to_owned();
        let has_biases = node.input.len() > 2;
        Ok(Convolution {
            reach,
            weights,
            biases: if has_biases {
                self.floats(node, 2)
            } else {
                vec![0.0; outputs]
            },
            slopes: vec![1.0; outputs],
        })
    }

    fn normalisation(&self, node: &NodeProto) -> Result<Affine> {
        let epsilon = node.get_attr::<f32>("epsilon")?;
        let [mut scales, mut shifts, means, variances] = [1, 2, 3, 4].map(|n| self.floats(node, n));
        for channel in 0..scales.len() {
            scales[channel] /= (variances[channel] + epsilon).sqrt();
            shifts[channel] -= means[channel] * scales[channel];
        }
        Ok(Affine { scales, shifts })
    }

    /// The constant that is one of a node's inputs. ONNX keeps it either as numbers or as bytes.
    fn floats(&self, node: &NodeProto, input: usize) -> Vec<f32> {
        let tensor = self.constants[&*node.input[input]];
        let (bytes, _) = tensor.raw_data.as_chunks();
        let from_bytes = bytes.iter().map(|&bytes| f32::from_le_bytes(bytes));
        from_bytes
            .chain(tensor.float_data.iter().copied())
            .collect()
    }
}

/// The same for every channel. It is written out so often that it is applied in long runs.
fn uniform(scale: f32, shift: f32) -> Affine {
    const RUN: usize = 256;
    Affine {
        scales: vec![scale; RUN],
        shifts: vec![shift; RUN],
    }
}
