"""MirroredStrategy on two Vulkan devices. The caller lists two drivers in VK_DRIVER_FILES."""

import keras
import numpy as np
import pytest
import tenon
import tensorflow as tf

DEVICES = tenon.tensorflow.load("vulkan")
random = np.random.default_rng(1)
FEATURES = random.normal(size=(64, 12)).astype(np.float32)
TARGETS = np.tanh(FEATURES @ random.normal(size=(12, 1))).astype(np.float32)


def train(scope, optimizer):
    """Returns the losses of 20 steps, and the model."""
    keras.utils.set_random_seed(1)
    with scope:
        layers = [keras.layers.Dense(16, "tanh"), keras.layers.Dense(1)]
        model = keras.Sequential([keras.Input([12]), *layers])
        model.compile(getattr(keras.optimizers, optimizer)(0.02), "mse")
        model.optimizer.build(model.trainable_variables)
    history = model.fit(FEATURES, TARGETS, batch_size=64, epochs=20, shuffle=False, verbose=0)
    return history.history["loss"], model


def test_there_are_two_devices():
    assert DEVICES == ["VULKAN:0", "VULKAN:1"]


@pytest.mark.parametrize("element_count", [1, 1024, 2_500_001])
def test_a_sum_of_values_from_the_other_device(element_count):
    ramp = np.arange(element_count, dtype=np.float32) % 1000
    with tf.device("VULKAN:0"):
        terms = [tf.Variable(ramp + offset) for offset in range(1, 11)]
    with tf.device("VULKAN:1"):
        total = tf.Variable(np.zeros_like(ramp))
    for term in terms:
        total.assign_add(term.read_value())
    np.testing.assert_array_equal(total.numpy(), 10 * ramp + 55)


@pytest.mark.parametrize("optimizer", ["SGD", "Adam"])
def test_mirrored_training_reaches_the_losses_of_the_cpu(optimizer):
    cpu_losses, _ = train(tf.device("CPU:0"), optimizer)
    strategy = tf.distribute.MirroredStrategy(
        DEVICES, cross_device_ops=tf.distribute.ReductionToOneDevice("CPU:0")
    )
    losses, model = train(strategy.scope(), optimizer)
    assert cpu_losses[-1] < 0.8 * cpu_losses[0]
    np.testing.assert_allclose(losses, cpu_losses, rtol=1e-3)
    for weight in model.weights:
        first, second = strategy.experimental_local_results(weight.value)
        assert first.handle.device.endswith("VULKAN:0")
        assert second.handle.device.endswith("VULKAN:1")
        np.testing.assert_array_equal(first.numpy(), second.numpy())
