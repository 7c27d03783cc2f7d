//! A lock for work of a few nanoseconds. It is taken for every argument of every launch, and a `Mutex` costs twice as much.

use crate::sanitizers;
use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{hint, thread};

/// How often a thread tries before it sleeps between tries.
const SPINS: u32 = 1000;

pub struct SpinLock<T> {
    is_locked: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: the value is reached only through the one guard.
unsafe impl<T: Send> Sync for SpinLock<T> {}

pub struct Guard<'a, T>(&'a SpinLock<T>);

impl<T> SpinLock<T> {
    pub const fn new(value: T) -> Self {
        Self { is_locked: AtomicBool::new(false), value: UnsafeCell::new(value) }
    }

    pub fn lock(&self) -> Guard<'_, T> {
        while self.is_locked.swap(true, Ordering::Acquire) {
            self.wait();
        }
        sanitizers::acquired(self);
        Guard(self)
    }

    pub fn is_locked(&self) -> bool {
        self.is_locked.load(Ordering::Relaxed)
    }

    #[cold]
    fn wait(&self) {
        for tries in (0u32..).take_while(|_| self.is_locked()) {
            if tries < SPINS { hint::spin_loop() } else { thread::sleep(Duration::from_micros(20)) }
        }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: this guard holds the lock.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this guard holds the lock.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    fn drop(&mut self) {
        sanitizers::releasing(self.0);
        self.0.is_locked.store(false, Ordering::Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_thread_at_a_time_has_the_value() {
        let count = SpinLock::new(0);
        let add = || {
            for _ in 0..200 {
                let mut held = count.lock();
                let before = *held;
                thread::yield_now();
                *held = before + 1;
            }
        };
        thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(add))));
        assert_eq!(*count.lock(), 800);
    }
}
