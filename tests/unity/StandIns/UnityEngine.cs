// The least of UnityEngine that the package uses. Members named StandIn* are for the tests.
#pragma warning disable CA1018, CA1710, CA1716 // The names and shapes are Unity's.
using System;
using System.Collections.Generic;

namespace UnityEngine
{
    public class GameObject
    {
        public static readonly List<MonoBehaviour> StandInScene = new List<MonoBehaviour>();

        public GameObject(string name) { }

        public T AddComponent<T>() where T : MonoBehaviour, new()
        {
            var component = new T { gameObject = this };
            StandInScene.Add(component);
            return component;
        }
    }

    public class MonoBehaviour
    {
        public GameObject gameObject { get; internal set; }

        public T GetComponent<T>() where T : MonoBehaviour =>
            (T)GameObject.StandInScene.Find(other => other.gameObject == gameObject && other is T);
    }

    public struct Rect
    {
        public float x, y, width, height;

        public Rect(float x, float y, float width, float height) => (this.x, this.y, this.width, this.height) = (x, y, width, height);
    }

    public static class GUI
    {
        public static readonly List<string> StandInDrawn = new List<string>();

        public static void Box(Rect position, string text) => StandInDrawn.Add(text);
    }

    public sealed class Event
    {
        public static Event current { get; set; } = new Event { type = EventType.Repaint };
        public EventType type { get; set; }
        public KeyCode keyCode { get; set; }
    }

    public enum EventType { KeyDown, KeyUp, Repaint }

    public enum KeyCode { None, A, D, W, LeftArrow, RightArrow, UpArrow }

    public enum RuntimeInitializeLoadType { SubsystemRegistration }

    public static class Application { public static bool runInBackground { get; set; } }

    public static class Time
    {
        public static float unscaledTime { get; set; }
        public static float unscaledDeltaTime => 0.1f;
    }

    public static class Screen { public static int width => 1280; }

    public static class Mathf { public static float Lerp(float a, float b, float t) => a + (b - a) * t; }

    public static class Debug { public static void Log(object message) { } }

    public sealed class AddComponentMenu : Attribute { public AddComponentMenu(string menuName) { } }

    public sealed class DefaultExecutionOrder : Attribute { public DefaultExecutionOrder(int order) { } }

    public sealed class RequireComponent : Attribute { public RequireComponent(Type requiredComponent) { } }

    public sealed class HeaderAttribute : Attribute { public HeaderAttribute(string header) { } }

    public sealed class TooltipAttribute : Attribute { public TooltipAttribute(string tooltip) { } }

    public sealed class RangeAttribute : Attribute { public RangeAttribute(float min, float max) { } }

    public sealed class RuntimeInitializeOnLoadMethodAttribute : Attribute
    {
        public RuntimeInitializeOnLoadMethodAttribute(RuntimeInitializeLoadType loadType) { }
    }
}
